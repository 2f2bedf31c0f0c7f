"""Estimate the tokens of a case's request from the real text, for `plan`."""

import re
from dataclasses import dataclass
from statistics import fmean

from plasticity import inventory
from plasticity.config.settings import Study
from plasticity.core.terms import Split
from plasticity.inventory import solved_cases
from plasticity.learning.learners import auto, history
from plasticity.storage import start_files

# A token is about a short word, up to three digits, a mark, or one character of another script.
TOKEN = re.compile(r"[A-Za-z]{1,9}|\d{1,3}|\n|[^\s\dA-Za-z]")
SAMPLED_CASES = 500
TOKENS_FOR_EACH_MESSAGE = 5
# The built-in actor's own instructions and the descriptions of its tools.
TOOL_TOKENS = 620
# A guess at the notes that a round adds for each training case.
NOTE_TOKENS_FOR_EACH_CASE = 3


@dataclass(frozen=True)
class PromptSize:
    case: float
    # What every request begins with, at the first checkpoint and at the last.
    first: float
    last: float


def tokens(text: str) -> int:
    return len(TOKEN.findall(text))


def of_a_case(study: Study, name: str) -> PromptSize:
    environment, condition = study.environment, study.conditions[name]
    items = environment.all_items(study.seed, list(Split)) or []
    sample = items[:: len(items) // SAMPLED_CASES + 1]
    case = fmean([tokens(str(item.data.get("input", ""))) for item in sample] or [0])
    source = study.start_of(name)
    loaded = (
        content.decode(errors="replace")
        for path, (content, _) in (start_files.read(source, study) if source else {}).items()
        if path.lower() in (*inventory.INSTRUCTION_FILES, solved_cases.FILE)
    )
    first = tokens(environment.chat_prompt([]).system) + sum(map(tokens, loaded))
    first += 2 * TOKENS_FOR_EACH_MESSAGE + (0 if condition.reads_only_a_prompt else TOOL_TOKENS)
    read = study.checkpoints * environment.train if condition.learns_from_play else 0
    learned: float = NOTE_TOKENS_FOR_EACH_CASE * read
    if isinstance(learner := condition.learner.create(), history.History):
        examples = min(read, learner.max_examples) * (case + 3 * TOKENS_FOR_EACH_MESSAGE)
        learned = min(examples, history.MAX_CHARACTERS / 4)
    elif isinstance(learner, auto.Auto):
        labels = len(environment.known_answers())
        count = min(read - read // auto.SET_ASIDE, max(learner.max_examples, labels))
        examples = count * (case + 3 * TOKENS_FOR_EACH_MESSAGE)
        learned = min(learned + examples, learner.max_characters / 4)
    return PromptSize(case, first, first + learned)
