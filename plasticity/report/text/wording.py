"""The findings as sentences. The terminal, the page and the dataset card all use these."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from plasticity.util.formatting import dollars

# `status` uses this module too, and must not wait for SciPy.
if TYPE_CHECKING:
    from plasticity.analysis.verdict import Interval, Result
    from plasticity.results.comparisons import Ablation, Comparison
    from plasticity.results.lineages import LineageResult
    from plasticity.results.runs import CheckpointScores, Money, RunProgress
    from plasticity.results.scores import Difference
    from plasticity.results.study import StudyResults

VERDICT_COLUMNS = (
    *("run_id", "verdict", "gain, points", "p", "points per dollar"),
    *("average plasticity", "P_sat"),
)
P_SAT_WARNING = (
    "Intervals are 90%. Plasticity and P_sat are in points per $1,000. P_sat is often large for "
    "an agent that learned nothing, so it is in brackets unless the verdict is learned."
)
ARMS = {
    "with": "with its inventory",
    "empty": "with an empty one",
    "forced": "when told to use it",
    "fresh": "on fresh items",
}


# A title, a header and rows.
Table = tuple[str, list[str], list[list[str]]]


def figure(value: float) -> str:
    """Format a number. A small one is never rounded to 0, so that its sign stays visible."""
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value + 0.0:.2g}"


def spread(value: float | None, interval: Interval | None) -> str:
    if value is None or interval is None:
        return ""
    return f"{figure(value)} ({figure(interval[0])} to {figure(interval[1])})"


def score(checkpoint: CheckpointScores, split: str, run: RunProgress) -> str:
    wins, games = checkpoint.on(split)
    if not games:
        return ""
    return (
        f"{wins / games:,.0f} mean" if run.score_scale else f"{wins:g}/{games} {wins / games:.0%}"
    )


def bill(money: Money) -> str:
    text = f"Billed: {dollars(money.billed_usd or 0, money.simulated)}"
    if money.budget_usd is not None:
        text += f" of a {dollars(money.budget_usd)} budget"
    if money.simulated_usd and not money.simulated:
        text += f", of which {dollars(money.simulated_usd)} is simulated"
    if money.possibly_billed_usd:
        text += (
            f". Possibly billed too: up to {dollars(money.possibly_billed_usd)}, "
            "for calls whose charge has not come back"
        )
    return f"{text}."


def p_sat(result: Result) -> str:
    if result.p_sat is None:
        return ""
    text = (
        f"{spread(result.p_sat, result.p_sat_interval) or figure(result.p_sat)} {result.p_sat_kind}"
    )
    return text if result.verdict == "learned" else f"[{text}]"


def verdict(result: Result) -> str:
    """Name the verdict, or say that it is too early if two checkpoints have not ended."""
    return "too early to tell" if result.gain_interval is None else result.verdict


def verdict_cells(result: Result) -> list[str]:
    per_token = spread(result.points_per_million_tokens, result.points_per_million_tokens_interval)
    return [
        result.run_id,
        verdict(result),
        spread(result.gain_points, result.gain_interval),
        (
            ""
            if result.p_value is None
            else "<0.001"
            if result.p_value < 0.001
            else f"{result.p_value:.3f}"
        ),
        spread(result.points_per_dollar, result.points_per_dollar_interval)
        or (per_token and f"free; per million tokens: {per_token}"),
        "" if result.average_plasticity is None else figure(result.average_plasticity),
        p_sat(result),
    ]


def outcome(result: Result, simulated: bool) -> str:
    """Return the words that follow an agent's name in a sentence about its result."""
    if result.gain_points is None or result.gain_interval is None:
        return "has too few finished checkpoints to tell. It needs two."
    low, high = map(figure, result.gain_interval)
    paid = f"{dollars(result.learning_cost_usd, simulated)} of learning"
    change = f"about {figure(abs(result.gain_points))} points (90% interval {low} to {high})"
    if result.verdict == "got_worse":
        return (
            f"got worse: its score on unseen work fell by {change} after {paid}. Do not use its"
            " last inventory."
        )
    if result.verdict != "learned":
        return (
            f"shows no reliable change after {paid}: its gain on unseen work lies between "
            f"{low} and {high} points. So far, nothing shows that the money helped."
        )
    rate = spread(result.points_per_dollar, result.points_per_dollar_interval)
    unit = "simulated dollar" if simulated else "dollar"
    if not rate:
        rate = spread(result.points_per_million_tokens, result.points_per_million_tokens_interval)
        unit = "million tokens"
    price = f" That is {rate} points per {unit}." if rate else ""
    return f"learned: its score on unseen work rose by {change} for {paid}.{price}"


def headlines(found: StudyResults) -> list[str]:
    """Return one sentence for each condition."""
    conditions: dict[str, list[LineageResult]] = defaultdict(list)
    studies = {(lineage.run.study, lineage.run.game) for lineage in found.lineages}
    names = {lineage.run.condition for lineage in found.lineages}
    for lineage in found.lineages:
        run = lineage.run
        name = "The agent" if len(names) == 1 else f'The condition "{run.condition}"'
        conditions[name if len(studies) == 1 else f"{name} in {run.study} ({run.game})"].append(
            lineage
        )
    return [f"{name} {condition_outcome(members)}" for name, members in conditions.items()]


def never_changed(found: StudyResults) -> list[str]:
    """Warn of lineages whose inventory never changed, unless they are controls."""
    idle = [
        each.run.run_id for each in found.lineages if each.never_changed and not each.run.is_control
    ]
    text = (
        f"The notes and tools of {', '.join(idle)} never changed, so any change in score there is"
        " chance. The view `reflections` shows what was tried."
    )
    return [text] if idle else []


def condition_outcome(lineages: list[LineageResult]) -> str:
    simulated = lineages[0].run.simulated
    judged = [each.result for each in lineages if each.result.gain_points is not None]
    if len(judged) < 2:
        return outcome(judged[0] if judged else lineages[0].result, simulated)
    gains = sorted(result.gain_points or 0 for result in judged)
    learned, worse = (sum(r.verdict == v for r in judged) for v in ("learned", "got_worse"))
    cost = sum(result.learning_cost_usd for result in judged) / len(judged)
    text = f"learned in {learned} of {len(judged)} lineages"
    text += f" and got worse in {worse}" if worse else ""
    text += (
        f". Their gains on unseen work run from {figure(gains[0])} to {figure(gains[-1])} points, "
        f"for {dollars(cost, simulated)} of learning each."
    )
    luck = " One lineage in twenty is called learned by luck, so do not rely on this."
    return text + (luck if 0 < learned < len(judged) / 2 else "")


def remarks(lineage: LineageResult) -> Iterator[str]:
    run, result, sources = lineage.run, lineage.result, lineage.sources
    if result.verdict == "learned" and result.p_sat is not None and not run.own_cases:
        yield f"P_sat is {p_sat(result)}, in points per $1,000."
    if sources and (
        sources.stopped_forfeiting or (result.verdict == "learned" and not run.own_cases)
    ):
        yield (
            "Of the change seen from checkpoint 0 to the last third,"
            f" {figure(sources.stopped_forfeiting)} points are from having stopped forfeiting, and"
            f" {figure(sources.plays_better)} from playing better."
        )
    for checkpoint, paths in lineage.collapses.items():
        edit = f"changed {', '.join(paths[:8])}" if paths else "changed nothing"
        yield (
            f"Checkpoint {checkpoint} collapsed. The edit before it, in the reflection of "
            f"checkpoint {checkpoint - 1}, {edit}."
        )
    if result.items_repeat and not run.own_cases:
        yield (
            f"Its held-out items repeat, so the evidence is {len(lineage.plays)} items, not every"
            " game."
        )
    if run.has_met_goal:
        yield f"Your stopping rule ended it at checkpoint {run.checkpoints_completed - 1}."
    elif run.checkpoints_completed <= run.rounds:
        yield (
            f"It is unfinished, with {run.checkpoints_completed} of {run.rounds + 1} "
            f"checkpoints. {run.stopped or ''}"
        ).strip()


def gap(difference: Difference) -> str:
    low, high = difference.interval
    reading = "a reliable difference" if low > 0 or high < 0 else "no reliable difference"
    return (
        f"{spread(difference.points, difference.interval)} points on {difference.items} shared"
        f" items: {reading}"
    )


def comparison(compared: Comparison) -> str:
    difference, first, last = compared.difference, compared.checkpoints[0], compared.checkpoints[-1]
    span = f"checkpoint {last}" if first == last else f"checkpoints {first} to {last}"
    text = f'At {span}, "{difference.first}" minus "{difference.second}" is {gap(difference)}.'
    if compared.lineages == (1, 1):
        text += " With one lineage each, this is a claim about those two runs alone."
    else:
        text += " Variation between their {} and {} lineages is counted.".format(*compared.lineages)
    if compared.pairs_compared > 1:
        text += f" The interval is widened, as {compared.pairs_compared} pairs are compared."
    return text


def ablation(tested: Ablation) -> str:
    scores = (f"{figure(tested.scores[arm])} {ARMS[arm]}" for arm in ARMS if arm in tested.scores)
    gaps = (
        f' The arm "{each.first}" minus "{each.second}" is {gap(each)}.'
        for each in tested.differences
    )
    return (
        f"{tested.run_id} at checkpoint {tested.checkpoint} scores"
        f" {', '.join(scores)}.{''.join(gaps)}"
    )


def trouble(found: StudyResults) -> str:
    return (
        "Forfeits, scored 0: {forfeits}. Replies cut off at the token limit: {truncated_replies}. "
        "Failed calls: {failed_calls}. Episodes left unscored by faults: {faulted_episodes}."
    ).format(**vars(found.trouble))


def notes(found: StudyResults) -> list[str]:
    return list(dict.fromkeys(filter(None, (lineage.run.note for lineage in found.lineages))))


def combined(found: StudyResults) -> list[str]:
    return [
        f"Combined over {', '.join(each.games)}, {each.result.run_id} "
        + outcome(each.result, each.simulated)
        for each in found.combined
    ]
