"""Differences between conditions, and between the arms of an ablation."""

import itertools
from dataclasses import dataclass
from statistics import fmean

from plasticity.analysis import paired
from plasticity.analysis.verdict import Plays
from plasticity.results.lineages import LineageResult, last_third
from plasticity.results.scores import Difference, ItemScore, difference, grouped
from plasticity.store.tables import Database, fetch


@dataclass(frozen=True)
class Comparison:
    study: str
    difference: Difference
    checkpoints: list[int]
    lineages: tuple[int, int]
    pairs_compared: int


@dataclass(frozen=True)
class Ablation:
    run_id: str
    checkpoint: int
    scores: dict[str, float]
    differences: list[Difference]


def comparisons(lineages: list[LineageResult]) -> list[Comparison]:
    found = []
    played = (each for each in lineages if each.plays)
    for (study, _), members in grouped(played, lambda m: (m.run.study, m.run.game)).items():
        conditions = grouped(members, lambda member: member.run.condition)
        pairs = list(itertools.combinations(conditions, 2))
        for names in pairs:
            groups = [[member.plays for member in conditions[name]] for name in names]
            reached = [{t for at in plays.values() for t in at} for g in groups for plays in g]
            window = last_third(set.intersection(*reached))
            first, second = ([scores_in(window, plays) for plays in group] for group in groups)
            # Every pair is looked at, so each gets only its share of the false alarms.
            if estimate := paired.compare(first, second, paired.TAIL / len(pairs)):
                gap = difference(*names, estimate, len(set.intersection(*map(set, first + second))))
                found.append(Comparison(study, gap, window, (len(first), len(second)), len(pairs)))
    return found


def scores_in(window: list[int], plays: Plays) -> dict[str, float]:
    within = {item: [at[t] for t in window if t in at] for item, at in plays.items()}
    return {item: fmean(scores) for item, scores in within.items() if scores}


def ablations(db: Database) -> list[Ablation]:
    found = []
    scored = fetch(db, ItemScore, "ablation_scores")
    for (run_id, checkpoint), games in grouped(scored, lambda g: (g.run_id, g.checkpoint)).items():
        sides = grouped(games, lambda game: game.side)
        arms = {arm: {game.item_id: game.score for game in own} for arm, own in sides.items()}
        differences = [
            difference(first, second, estimate, len(arms[first].keys() & arms[second]))
            for first, second in (("with", "empty"), ("forced", "with"))
            if {first, second} <= arms.keys()
            and (estimate := paired.compare([arms[first]], [arms[second]]))
        ]
        scores = {arm: 100 * fmean(items.values()) for arm, items in arms.items()}
        found.append(Ablation(run_id, checkpoint, scores, differences))
    return found
