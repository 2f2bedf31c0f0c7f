"""The summary of a folder that `compare` made."""

from plasticity.report.commands import Commands
from plasticity.report.summary.one_lineage import continuing
from plasticity.report.summary.parts import Step, Summary
from plasticity.report.text import compare_wording, reply_wording
from plasticity.results.study import StudyResults
from plasticity.storage.comparisons import PairedResult


def describe(summary: Summary, found: StudyResults, commands: Commands) -> None:
    if not (found.compared and (test := found.compared[0]).finished):
        pairs = found.compared[0].pairs if found.compared else 0
        summary.happened.append(f"The comparison is unfinished, after {pairs:,} pairs.")
        summary.certainty.append("There is no verdict until it has finished.")
        summary.steps.append(continuing(found.runs[0].stopped, "compare", commands))
        return
    noun = found.runs[0].noun
    sides = reply_wording.named(found.compared_answers.get(test.run_id), "AB")
    summary.happened += compare_wording.outcome(test, noun)
    summary.happened += reply_wording.missing_answers(sides)
    summary.warnings += reply_wording.not_bare(sides)
    summary.certainty += compare_wording.certainty(test)
    summary.cost += compare_wording.running_cost(test, noun)
    summary.warnings += compare_wording.warnings(test)
    summary.steps.append(next_step(test, noun, commands))


def next_step(test: PairedResult, noun: str, commands: Commands) -> Step:
    low, high = test.cost_ratio_interval or (1, 1)
    if test.identical:
        return Step("Change one of the two, and compare them again into a new folder.")
    if test.nothing_scored:
        return Step(reply_wording.what_to_check(test, noun))
    if test.verdict == "better":
        price = ", if the gain is worth its higher cost" if low > 1 else ""
        return Step(
            f"Use B ({test.b}){price}. This writes exactly what was measured into a folder:",
            commands.export(test.run_id, 0),
        )
    if test.verdict == "worse":
        return Step(f"Keep A ({test.a}). The report lists the {noun}s on which B did worse.")
    if test.verdict == "equivalent":
        cheaper = f"B ({test.b})" if high < 1 else f"A ({test.a})" if low > 1 else None
        return Step(f"Use {cheaper}, which is cheaper." if cheaper else "Use whichever you prefer.")
    return Step(
        f"Keep A ({test.a}) for now. Four times as many {noun}s would halve the interval. Add"
        f" {noun}s or raise --max-pairs, and compare again into a new folder."
    )
