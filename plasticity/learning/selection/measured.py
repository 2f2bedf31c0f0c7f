"""The measured selection rule: an edit and the best inventory so far play until one is ahead."""

from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from plasticity.analysis import sequential
from plasticity.config.learning import SelectionSettings
from plasticity.core.records import Round
from plasticity.learning.selection.trials import Trials

USUAL_PAIRS = 60


class MeasuredRule:
    def format_errors(self, edited: Path, written: dict[str, str], changed: list[str]) -> list[str]:
        return []

    def decide(self, proposed: Round, trials: Trials, settings: SelectionSettings) -> Round:
        # An edit that was kept for being shorter may be a little worse. If the next edit were held
        # only to that one, the score could fall step by step.
        better = [
            r for r in trials.earlier if r.reason.startswith(sequential.BETTER_START) and r.kept
        ]
        trials.compare_with(better[-1].checkpoint + 1 if better else 0)
        added = (proposed.candidate_lines or 0) - (proposed.parent_lines or 0)
        pairs: list[sequential.Pair] = []
        decision = None
        while not decision:
            places = range(len(pairs), min(len(pairs) + sequential.BATCH, settings.max_trials))
            for ours, theirs in trials.of_both(trials.items(proposed.checkpoint + 1, places)):
                pairs.append(sequential.Pair(ours.score - theirs.score, ours.tokens, theirs.tokens))
            is_last = len(pairs) == settings.max_trials
            decision = sequential.decide(pairs, simpler=added < 0, longer=added > 0, last=is_last)
        return proposed.decided(
            **asdict(decision),
            candidate_score=fmean(trial.score for trial in trials.played[::2]),
            parent_score=fmean(trial.score for trial in trials.played[1::2]),
        )

    def usual_trials(self, settings: SelectionSettings) -> int:
        return 2 * min(settings.max_trials, USUAL_PAIRS)

    def most_trials(self, settings: SelectionSettings) -> int:
        return 2 * settings.max_trials
