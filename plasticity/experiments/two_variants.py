"""`plasticity compare`: a study folder with two conditions, A and B, that learn nothing."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from plasticity.analysis.paired_test import Design
from plasticity.config.settings import GIT, NOTHING, Condition, Study
from plasticity.core.errors import BadInput
from plasticity.core.terms import Checkpoint, Purpose, Split
from plasticity.experiments import committed, unseen_items
from plasticity.experiments.compare import Test, blank, compare, save_identical, side_of
from plasticity.learning import edits
from plasticity.play.player import Player, episodes_of
from plasticity.storage import start_files
from plasticity.storage.comparisons import PairedResult
from plasticity.storage.layout import Folder
from plasticity.storage.manifest import Compared

SIDES = ("A", "B")


def study_for(study: Study, a: str, b: str, max_pairs: int | None) -> Study:
    """Return the settings of the comparison. A path in `a` or `b` is relative to the caller."""
    # A variant that names only files is played by the other side's condition, or else the first.
    usual = next(
        (name for name in (a, b) if name in study.conditions), next(iter(study.conditions))
    )
    conditions, tasks = {}, {}
    for side, variant in zip(SIDES, (a, b), strict=True):
        condition, task = study.conditions[variant if variant in study.conditions else usual], None
        source = source_of(study, variant)
        if variant.startswith(GIT):
            condition, task = committed.condition_at(study, variant.removeprefix(GIT), usual)
            source = f"{variant}:{usual}" if len(study.conditions) > 1 else variant
        no_learning = {"indexes": False, "approve": False, "model": None}
        reflection = condition.reflection.model_copy(update=no_learning)
        changes = {"start_from": source, "reflection": reflection}
        conditions[side] = condition.model_copy(update=changes)
        tasks[side] = getattr(study.environment, "task", None) if task is None else task
    # The baseline's task decides whether a list of labels is added.
    first = {} if tasks["A"] is None else {"task": tasks["A"]}
    for side in (side for side in SIDES if tasks[side] != tasks["A"]):
        conditions[side] = conditions[side].model_copy(update={"task": tasks[side]})
    return study.model_copy(
        update={
            "conditions": conditions,
            "environment": study.environment.model_copy(update=first),
            "checkpoints": 0,
            "lineages": 1,
            "work_pool": None,
            "production": None,
            "max_pairs": max_pairs or study.max_pairs,
            # One judge scores both sides, whichever is named first.
            "judge": study.judge_model if study.environment.is_judged() else None,
            # It is needed only as the files that git:REF refers to.
            "start_from": (
                study.start_from if any(uses_git(c) for c in conditions.values()) else None
            ),
        }
    )


def uses_git(condition: Condition) -> bool:
    return str(condition.start_from).startswith(GIT)


def source_of(study: Study, variant: str) -> str | list[str]:
    if variant in study.conditions:
        return study.start_of(variant) or NOTHING
    if variant == NOTHING or variant.startswith(GIT):
        return variant
    path = os.path.abspath(os.path.expanduser(variant))  # noqa: PTH100, PTH111
    if not (variant and (Path(path).exists() or start_files.checkpoint_of(path))):
        raise BadInput(
            f"{variant!r} is not a file, a folder or a condition of the study"
            f" ({', '.join(study.conditions)}). A variant can also be none, git:REF, or DIR@N for"
            " checkpoint N of a study folder.",
            "unknown_variant",
        )
    if Folder(Path(path)).manifest_file.exists():
        raise BadInput(
            f"{variant} is a study folder. Name one of its checkpoints, as in {variant}@1."
        )
    return str(Path(path).resolve())


class Comparing:
    """The two sides of a folder that `compare` has opened."""

    def __init__(self, player: Player, compared: Compared) -> None:
        self.player, self.compared, study = player, compared, player.study
        self.starts = [Checkpoint(run_id, 0) for run_id in study.runs()]
        for start in self.starts:
            edits.begin_lineage(player.folder, study, start.run_id)
        self.variants = list(map(player.variant_at, self.starts))
        first, second = study.conditions.values()
        self.is_identical = (
            first.acts_like(second) and len({v.inventory for v in self.variants}) == 1
        )
        self.excluded = unseen_items.trained_on(player.draws, self.starts)
        left = unseen_items.remaining(study, list(Split), self.excluded)
        self.left_out = len(study.environment.all_items(study.seed, list(Split)) or []) - len(
            left or []
        )
        self.design = self._design(None if left is None else len(left))

    def run(self, player: Player) -> PairedResult:
        labels = {"a": self.compared.a, "b": self.compared.b}
        if self.is_identical:
            return save_identical(
                player.folder, blank(self.starts[1], "compare", "a_b", self.design, **labels)
            )
        draws, split = player.draws, player.environment.traits.scored_split
        choose = partial(
            unseen_items.choose, draws, list(Split), self.design.max_pairs, self.excluded, "compare"
        )
        refs = [
            ref.model_copy(update={"split": Split.ID})
            for ref in draws.saved("compare", split, "a_b", choose)
        ]
        design, items = self._design(len(refs)), draws.named("compare", [refs])
        a, b = (
            side_of(episodes_of(variant, items, start, Purpose.EVAL, side))
            for variant, start, side in zip(self.variants, self.starts, SIDES, strict=True)
        )
        return compare(
            player, design, [Test(blank(self.starts[1], "compare", "a_b", design, **labels), a, b)]
        )[0]

    def _design(self, available: int | None) -> Design:
        design = unseen_items.design_for(self.player.study, available)
        if not self.is_identical:
            is_capped = design.max_pairs == self.player.study.max_pairs
            unseen_items.refuse_too_few(
                design.max_pairs, "Raise --max-pairs." if is_capped else "Add more items."
            )
        margin = self.compared.margin_points
        return design if margin is None else replace(design, margin=margin / 100)
