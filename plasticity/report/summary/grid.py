"""The summary of several lineages, conditions or folders."""

from collections.abc import Iterator

from plasticity.analysis.verdict import Verdict
from plasticity.report.commands import Commands
from plasticity.report.curves import title_of
from plasticity.report.summary import one_lineage
from plasticity.report.summary.parts import Step, Summary
from plasticity.report.text import case_wording, compare_wording, grid_wording, wording
from plasticity.results.grid import ConditionResult, condition_results
from plasticity.results.study import StudyResults
from plasticity.results.transfer import transfers
from plasticity.util.formatting import counted, dollars, figure

# Up to this many rows each get a sentence. The table has all of them.
MOST_TOLD = 3
OUTCOMES = {
    Verdict.LEARNED: "improved",
    Verdict.GOT_WORSE: "got worse",
    Verdict.NO_RELIABLE_CHANGE: "showed no reliable change",
    None: "has no verdict yet",
}


def describe(summary: Summary, found: StudyResults, commands: Commands, base: str | None) -> None:
    rows, carried = condition_results(found, base), transfers(found)
    has_games = len({(row.run.study, row.run.game) for row in rows}) > 1

    def name(row: ConditionResult) -> str:
        return f'"{row.run.condition}"' + (f" in {title_of(row.run)}" if has_games else "")

    judged = [row for row in rows if row.verdict]
    best = max(judged, key=lambda row: row.gain_points or 0, default=None)
    if carried:
        summary.happened.append(grid_wording.transfer_headline(carried))
    if rows[1:]:
        summary.happened.append(tally(rows, "rows of the table" if has_games else "conditions"))
    for row in rows if len(rows) <= MOST_TOLD else filter(None, [best]):
        largest = ", which gained the most," if len(rows) > MOST_TOLD else ""
        summary.happened.append(f"The condition {name(row)}{largest} {outcome(row)}.")
        if row.gain_interval:
            gain = wording.points(row.gain_points, row.gain_interval, row.run.confidence)
            summary.certainty.append(f"The gain of {name(row)} is about {gain}.")
        if row.pooled:
            summary.certainty.append(wording.method_outcome(row.pooled))
        if (gap := row.from_baseline) and len(rows) <= MOST_TOLD:
            difference = wording.points(gap.points, gap.interval, row.run.confidence)
            summary.certainty.append(
                f'At the end, {name(row)} minus "{row.baseline}" is {difference}.'
            )
    if not carried:
        summary.happened += map(compare_wording.headline, found.compared)
    summary.certainty += certainty(found, rows)
    summary.certainty += map(case_wording.final_test, reversed(found.final_tests))
    if best and best.verdict is Verdict.LEARNED and best.learning_cost_usd > 0:
        each = " for each lineage" if best.lineages[1:] else ""
        summary.cost.append(
            f"The condition {name(best)} gained {figure(best.gain_points or 0)} points for"
            f" {dollars(best.learning_cost_usd)} of learning cost{each}."
        )
    summary.steps += steps(found, commands)


def tally(rows: list[ConditionResult], noun: str) -> str:
    count = {verdict: sum(row.verdict is verdict for row in rows) for verdict in OUTCOMES}
    if count[None] == len(rows):
        return "There is no verdict yet."
    if not (count[Verdict.LEARNED] or count[Verdict.GOT_WORSE]):
        return f"None of the {len(rows)} {noun} shows a reliable improvement."
    text = f"In {count[Verdict.LEARNED]} of the {len(rows)} {noun}, the agent improved"
    worse = f", and in {count[Verdict.GOT_WORSE]} it got worse" if count[Verdict.GOT_WORSE] else ""
    return f"{text} on work that it had never seen{worse}."


def outcome(row: ConditionResult) -> str:
    if not (row.start and row.end):
        return OUTCOMES[row.verdict]
    start, end = (grid_wording.score(each, row) for each in (row.start, row.end))
    mean = f" on average over {len(row.lineages)} lineages" if row.lineages[1:] else ""
    return f"{OUTCOMES[row.verdict]}, and went from {start} to {end}{mean}"


def certainty(found: StudyResults, rows: list[ConditionResult]) -> Iterator[str]:
    if len(rows) > MOST_TOLD or not rows:
        confidence = found.runs[0].confidence
        yield f"A change is called reliable if its {confidence:g}% interval does not include 0."
    untested = [each for each in found.lineages if each.result.gain_interval and not each.test]
    if any(not each.result.items_repeat for each in untested):
        yield one_lineage.BY_WINDOWS
    is_corrected = all(e.test and (e.test.candidates or 1) > 1 for e in found.lineages)
    if len(rows) > 1 and is_corrected:
        yield "The intervals are widened for the number of conditions in the study."
    elif len(rows) > MOST_TOLD:
        yield "Each verdict has its own chance of showing a gain that is not there."
    if len(rows) > MOST_TOLD:
        yield "The largest gain is likely to be overstated by luck."
    if rows[1:] and any(len(row.lineages) == 1 for row in rows):
        yield "With one lineage for a condition, the result is about that one run, not the method."
    if any(each.result.gain_interval and not each.run.is_finished for each in found.lineages):
        yield one_lineage.PROVISIONAL


def steps(found: StudyResults, commands: Commands) -> Iterator[Step]:
    is_one_folder = len(commands.folders) == 1
    if unfinished := [run for run in found.runs if not run.is_finished]:
        if is_one_folder:
            yield one_lineage.continuing(unfinished[0].stopped, "run", commands)
        else:
            names = ", ".join(dict.fromkeys(run.study for run in unfinished))
            yield Step(f"Run these again to finish {counted(len(unfinished), 'lineage')}: {names}.")
    elif is_one_folder and (found.best or found.final_tests):
        yield from one_lineage.shipping(found, commands)
    elif is_one_folder:
        yield Step(
            "No condition is shown to have learned. Prefer one to another only if it is cheaper, or"
            " if the interval of their difference excludes 0. More lineages or a larger test would"
            " narrow the intervals."
        )
    if not all(run.own_cases for run in found.runs) or not is_one_folder:
        yield Step(
            "This writes the tables, the figures and a methods paragraph for a paper:",
            commands.on_the_folder("report", "--figures", "figures"),
        )
