"""The variant git:REF: the agent as that commit's study file describes it."""

from pathlib import Path

from plasticity.config.loader import conditions_of, subtable
from plasticity.config.settings import Condition, Study
from plasticity.core.errors import BadInput
from plasticity.core.user_code import file_of, name_in
from plasticity.storage import git_files


def condition_at(study: Study, ref: str, name: str) -> tuple[Condition, str | None]:
    """Return the commit's condition of that name or else its first, and its environment.task.

    The items and their scoring are today's, because both sides must take the same test.
    """
    table, today = git_files.study_at_commit(study.file, ref), study.conditions[name]
    if table is None:
        return today, None
    try:
        # How it learned is no part of a variant, and may name files that have gone since.
        kept = {key: value for key, value in table.items() if key != "reflection"}
        conditions = conditions_of(kept, study.environment, Path(study.file or "").parent)
    except BadInput as error:
        raise BadInput(f"In the study file at {ref}: {error}", error.code) from None
    if subtable(table, "embeddings").get("name") != (study.embeddings and study.embeddings.name):
        raise BadInput(
            f"The study file at {ref} has other [embeddings], and a comparison has only one such"
            " model. Run each version as a study of its own."
        )
    condition = conditions.get(name) or next(iter(conditions.values()))
    harness = condition.harness
    if function := file_of(harness.function or ""):
        moved = f"{git_files.code_at_commit(function, ref)}:{name_in(harness.function or '')}"
        harness = harness.model_copy(update={"function": moved})
    if harness.folder:
        folder = git_files.code_at_commit(Path(harness.folder), ref)
        harness = harness.model_copy(update={"folder": str(folder)})
    task = subtable(table, "environment").get("task", "")
    has_a_task = "task" in type(study.environment).model_fields
    return condition.model_copy(update={"harness": harness}), str(task) if has_a_task else None
