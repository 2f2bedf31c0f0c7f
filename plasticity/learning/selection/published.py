"""The selection rule of RSI Lab: the same few tasks in every round, and no replay of the parent."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from plasticity import inventory
from plasticity.analysis import rsi_lab_rule
from plasticity.config.learning import SelectionSettings
from plasticity.core.records import Round, Trial
from plasticity.inventory import solved_cases
from plasticity.learning.selection.trials import Trials

PLAYS_OF_A_TASK = 3
SUFFIXES = (".md", ".py", ".js", ".json")
MAX_BYTES = 2 * 1024**2


class PublishedRule:
    def format_errors(
        self, edited: Path, written: dict[str, str], changed: list[str]
    ) -> Iterator[str]:
        if not changed:
            yield "the edit changes nothing"
        if sum(status.st_size for status in inventory.plain_files(edited).values()) > MAX_BYTES:
            yield f"the inventory holds more than {MAX_BYTES >> 20} MB"
        for path, text in written.items():
            if not path.endswith(SUFFIXES) and path != solved_cases.FILE:
                yield f"{path} is not one of {', '.join(SUFFIXES)}"
            try:
                json.loads(text if path.endswith(".json") else "0")
            except (ValueError, RecursionError) as error:
                yield f"{path} is not JSON: {error}"

    def decide(self, proposed: Round, trials: Trials, settings: SelectionSettings) -> Round:
        tasks = trials.items(0, range(settings.tasks))
        screening, *later = (
            {f"{name}_{repeat + 1}": item.repeated(repeat) for name, item in tasks.items()}
            for repeat in range(PLAYS_OF_A_TASK)
        )
        accepted = [measure(each, each.trials) for each in trials.earlier if each.kept]
        candidate = measure(proposed, trials.of_candidate(screening))
        if rsi_lab_rule.screened_out(candidate.passes, accepted):
            kept, reason = False, "It passed no screening trial."
        else:
            trials.of_candidate({name: item for each in later for name, item in each.items()})
            candidate = measure(proposed, trials.played)
            kept, reason = rsi_lab_rule.decide(candidate, accepted)
        figures = {"candidate_score": float(candidate.rate)}
        if accepted:
            figures["parent_score"] = float(accepted[-1].rate)
            figures["probability"] = float(rsi_lab_rule.probability_better(candidate, accepted[-1]))
        return proposed.decided(kept, reason, **figures)

    def usual_trials(self, settings: SelectionSettings) -> int:
        return PLAYS_OF_A_TASK * settings.tasks

    most_trials = usual_trials


def measure(edit: Round, trials: list[Trial]) -> rsi_lab_rule.Measured:
    passes = sum(trial.score > 0.5 for trial in trials)
    tokens = fmean(trial.tokens for trial in trials)
    return rsi_lab_rule.Measured(passes, len(trials), edit.candidate_lines or 0, tokens)
