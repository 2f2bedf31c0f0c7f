"""Everything that a report states, worked out from the views."""

import itertools
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from plasticity.analysis import curve, paired
from plasticity.analysis.advice import Advice
from plasticity.analysis.curve import Curve
from plasticity.analysis.paired import TAIL
from plasticity.analysis.verdict import Plays, Result, judge
from plasticity.results import case_results, stopping
from plasticity.results.case_results import Answers, FinalTest
from plasticity.results.diagnosis import Diagnosis, diagnoses
from plasticity.results.scores import SCALED, SCORED, Difference, by_item, difference, mean
from plasticity.results.status import money
from plasticity.store.loader import curve_rows
from plasticity.store.tables import Database, Row, rows

ABLATED = f"""
SELECT run_id, checkpoint, arm, item_id, avg({SCALED}) AS score
FROM ablation_games JOIN runs USING (run_id)
GROUP BY ALL ORDER BY ALL
"""
TROUBLE = """
SELECT
    (SELECT count(*) FROM calls WHERE truncated) AS truncated_replies,
    (SELECT count(*) FROM calls WHERE status = 'failed') AS failed_calls,
    (SELECT coalesce(sum(faulted_games), 0) FROM checkpoints) AS faulted_episodes,
    (SELECT count(*) FROM games WHERE end_reason <> 'finished') AS forfeits
"""
CHANGED_FILES = """
WITH pair AS (FROM inventories WHERE run_id = $1 AND checkpoint IN ($2 - 1, $2))
SELECT path FROM pair GROUP BY path
HAVING count(*) = 1 OR min(content) <> max(content) ORDER BY path
"""
EVER_EDITED = """
SELECT path FROM inventories WHERE run_id = $1 AND checkpoint < $2
GROUP BY path, content HAVING count(*) < $2 LIMIT 1
"""
# The bootstrap takes two seconds a lineage.
MOST_BOOTSTRAPS = 30


@dataclass(frozen=True)
class Sources:
    """The observed change from checkpoint 0 to the last third of the study, in points."""

    stopped_forfeiting: float
    plays_better: float


@dataclass(frozen=True)
class LineageResult:
    run: Row
    curve: Curve | None
    result: Result
    plays: Plays
    sources: Sources | None
    # For each checkpoint that collapsed, the files that the edit before it changed.
    collapses: dict[int, list[str]]
    never_changed: bool
    advice: Advice | None
    answers: Answers | None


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


@dataclass(frozen=True)
class Combined:
    games: list[str]
    curve: Curve
    result: Result
    simulated: bool


@dataclass(frozen=True)
class StudyResults:
    lineages: list[LineageResult]
    comparisons: list[Comparison]
    ablations: list[Ablation]
    combined: list[Combined]
    final_tests: list[FinalTest]
    diagnoses: list[Diagnosis]
    audits: list[Row]
    rounds: list[Row]
    money: Row
    trouble: Row

    def as_json(self) -> dict[str, Any]:
        shown = ("study", "game", "condition", "simulated", "stopped", "note", "billed_usd")
        return {
            "runs": [
                asdict(lineage.result)
                | {key: lineage.run[key] for key in shown}
                | {
                    "gain_sources": lineage.sources and asdict(lineage.sources),
                    "advice": lineage.advice and asdict(lineage.advice),
                    "cases": lineage.answers and asdict(lineage.answers),
                    "collapses": [
                        {"checkpoint": t, "edited": f} for t, f in lineage.collapses.items()
                    ],
                }
                for lineage in self.lineages
            ],
            "comparisons": list(map(asdict, self.comparisons)),
            "ablations": list(map(asdict, self.ablations)),
            "combined": [asdict(each.result) | {"games": each.games} for each in self.combined],
            "final_tests": list(map(asdict, self.final_tests)),
            "diagnoses": list(map(asdict, self.diagnoses)),
            "audits": self.audits,
            "rounds": self.rounds,
            **self.money,
            **self.trouble,
        }


def gather(db: Database, most_bootstraps: int = MOST_BOOTSTRAPS) -> StudyResults:
    curves, games = curve_rows(db), defaultdict(list)
    for game in rows(db, SCORED):
        games[game["run_id"]].append(game)
    # Controls go last, so that a difference reads as the effect of feedback.
    runs = rows(db, "FROM runs ORDER BY study, game, reflection_feedback = 'none', run_id")
    lineages = []
    for run in runs:
        run_id = run["run_id"]
        points = curve.from_rows(curves[run_id]) if run_id in curves else None
        plays = by_item(games[run_id])
        bootstrap = len(runs) <= most_bootstraps
        result = judge(run_id, points, plays, bootstrap) if points else Result(run_id)
        edits = {
            t: [r["path"] for r in rows(db, CHANGED_FILES, run_id, t)] for t in result.collapses
        }
        advice = stopping.advice_for(run, curves.get(run_id, []), plays)
        answers = case_results.answers(db, run) if points else None
        gained, same = sources(games[run_id]), never_changed(db, run)
        lineages.append(
            LineageResult(run, points, result, plays, gained, edits, same, advice, answers)
        )
    trouble = rows(db, TROUBLE)[0]
    return StudyResults(
        lineages,
        comparisons(lineages),
        ablations(db),
        combined(lineages),
        case_results.final_tests(db),
        diagnoses(db),
        rows(db, "FROM audits"),
        rows(db, "FROM rounds WHERE rule <> 'valid' ORDER BY run_id, checkpoint"),
        money(db),
        trouble,
    )


def never_changed(db: Database, run: Row) -> bool:
    """Another program's dataset has no settings, and may have left its inventories out."""
    played = run["checkpoints_completed"]
    return bool(run["settings"] and played > 1 and not rows(db, EVER_EDITED, run["run_id"], played))


def late(checkpoints: set[int]) -> list[int]:
    """The last third, and never checkpoint 0."""
    ordered = sorted(checkpoints)[1:]
    return ordered[-max(round(len(ordered) / 3), 1) :]


def sources(games: list[Row]) -> Sources | None:
    """A score is the forfeits' share times their score, plus the finished games' times theirs."""
    checkpoints = {game["checkpoint"] for game in games}
    if len(checkpoints) < 2:
        return None
    windows = ([min(checkpoints)], late(checkpoints))
    before, after = ([game for game in games if game["checkpoint"] in w] for w in windows)
    change = mean([game["score"] for game in after]) - mean([game["score"] for game in before])
    done_before, done_after = ([g["score"] for g in w if g["finished"]] for w in (before, after))
    better = 0.0
    if done_before and done_after:
        finishing = (len(done_before) / len(before) + len(done_after) / len(after)) / 2
        better = (mean(done_after) - mean(done_before)) * finishing
    return Sources(round(100 * (change - better), 9), 100 * better)


def comparisons(lineages: list[LineageResult]) -> list[Comparison]:
    studies: dict[tuple[str, str], dict[str, list[Plays]]] = defaultdict(lambda: defaultdict(list))
    for lineage in lineages:
        if lineage.plays:
            run = lineage.run
            studies[run["study"], run["game"]][run["condition"]].append(lineage.plays)
    found = []
    for (study, _), conditions in studies.items():
        pairs = list(itertools.combinations(conditions, 2))
        for names in pairs:
            groups = [conditions[name] for name in names]
            played = [
                {t for at in plays.values() for t in at} for group in groups for plays in group
            ]
            window = late(set.intersection(*played))
            first, second = ([scores_in(window, plays) for plays in group] for group in groups)
            # Every pair is looked at, so each gets only its share of the false alarms.
            if estimate := paired.compare(first, second, TAIL / len(pairs)):
                items = len(set.intersection(*map(set, first + second)))
                counts = (len(first), len(second))
                gap = difference(*names, estimate, items)
                found.append(Comparison(study, gap, window, counts, len(pairs)))
    return found


def scores_in(window: list[int], plays: Plays) -> dict[str, float]:
    within = {item: [at[t] for t in window if t in at] for item, at in plays.items()}
    return {item: mean(scores) for item, scores in within.items() if scores}


def ablations(db: Database) -> list[Ablation]:
    tested: dict[tuple[str, int], dict[str, dict[str, float]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for row in rows(db, ABLATED):
        tested[row["run_id"], row["checkpoint"]][row["arm"]][row["item_id"]] = row["score"]
    found = []
    for (run_id, checkpoint), arms in tested.items():
        differences = [
            difference(first, second, estimate, len(arms[first].keys() & arms[second]))
            for first, second in (("with", "empty"), ("forced", "with"))
            if {first, second} <= arms.keys()
            and (estimate := paired.compare([arms[first]], [arms[second]]))
        ]
        scores = {arm: 100 * mean(list(items.values())) for arm, items in arms.items()}
        found.append(Ablation(run_id, checkpoint, scores, differences))
    return found


def combined(lineages: list[LineageResult]) -> list[Combined]:
    """One curve for each agent that played several games, each game weighing the same."""
    agents: dict[str, dict[str, list[LineageResult]]] = defaultdict(lambda: defaultdict(list))
    for lineage in lineages:
        run = lineage.run
        if (
            lineage.curve
            and not (run["score_scale"] or run["own_cases"])
            and lineage.curve.checkpoints[0] == 0
        ):
            name = (
                f"{run['model']}, effort {run['effort']}/{run['reflect_effort']}, "
                f"feedback {run['reflection_feedback']}"
            )
            agents[name][run["game"]].append(lineage)
    found = []
    for name, games in agents.items():
        if len(games) > 1:
            groups = games.values()
            points = curve.combined(
                [curve.combined([m.curve for m in g if m.curve]) for g in groups]
            )
            members = [member for group in groups for member in group]
            result = judge(name, points, pooled(members, len(points.games)), bootstrap=True)
            found.append(Combined(sorted(games), points, result, members[0].run["simulated"]))
    return found


def pooled(lineages: list[LineageResult], checkpoints: int) -> Plays:
    """Lineages share their items, and an item is one piece of evidence for all of them."""
    return by_item(
        [
            {"item_id": f"{lineage.run['game']}/{item}", "checkpoint": t, "score": score}
            for lineage in lineages
            for item, at in lineage.plays.items()
            for t, score in at.items()
            if t < checkpoints
        ]
    )
