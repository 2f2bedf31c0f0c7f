"""The evidence behind a comparison of two variants."""

from collections.abc import Iterator

from plasticity.report.blocks import Block, Folded, IntervalBar, Section, TableBlock, Text, section
from plasticity.report.text import compare_wording, race_wording
from plasticity.results.study import StudyResults
from plasticity.storage.comparisons import PairedResult

MOST_CHANGES = 100


def differences(found: StudyResults) -> Section:
    tests = [test for test in found.compared if test.finished and not test.identical]
    if len(found.compared) == 1 and not found.lineages:
        return section("B against A", (block for test in tests for block in evidence(test, found)))
    folded = (Folded(compare_wording.headline(t), list(evidence(t, found))) for t in tests)
    if not found.is_one_comparison:
        return section("Each comparison", folded)
    _, header, body = (
        race_wording.table(found.compared, found.compared_answers) if tests else ("", [], [])
    )
    return section("Each variant", [TableBlock("", header, body), *folded] if tests else [])


def evidence(test: PairedResult, found: StudyResults) -> Iterator[Block]:
    noun = next(run.noun for run in found.runs if run.run_id == test.run_id)
    low, high = test.interval or (0, 0)
    yield IntervalBar(test.difference_points or 0, low, high, test.margin_points)
    yield from map(Text, compare_wording.item_counts(test, noun))
    amounts, *changes = compare_wording.tables(test, MOST_CHANGES)
    # A team's own cases have a better table of their own.
    for title, header, body in [
        amounts,
        *([] if test.run_id in found.compared_answers else changes),
    ]:
        if body:
            yield TableBlock(title.replace("item", noun), header, body)
