"""Find the prompt in a production folder, if the user has given it a name of their own."""

import re
from pathlib import Path

from plasticity import inventory
from plasticity.config.settings import Study
from plasticity.core.errors import BadInput
from plasticity.storage import start_files

PROSE = re.compile(r"(?i).*\.(?:md|txt|prompt|j2|jinja2?|mdx)")
NEVER_A_PROMPT = re.compile(r"(?i)(?:.*/)?(?:\.|(?:licen[sc]e|requirements|contributing)\b).*")


def own_file(study: Study) -> Path | None:
    """Return the file that the live agent reads, unless it has one of the inventory's names."""
    if not study.production or not (live := Path(study.production)).is_dir():
        return None
    held = start_files.walk(live)
    start = study.start_of(next(iter(study.conditions)))
    named = [name for name, path in held.items() if str(path) == start]
    if any(name.lower() in inventory.INSTRUCTION_FILES for name in named or held):
        return None
    prose = named or [
        name
        for name in held
        if PROSE.fullmatch(name)
        and not (start_files.PROJECT_PROSE.fullmatch(name) or NEVER_A_PROMPT.fullmatch(name))
        and not name.startswith(("skills/", *start_files.AGENT_FOLDERS))
    ]
    if len(prose) > 1:
        raise BadInput(
            f"The live prompt in {live} could be any of {', '.join(sorted(prose)[:5])}. Name it as"
            " start_from, or make production a folder that holds only that file.",
            "unclear_live_prompt",
        )
    return live / prose[0] if prose else None
