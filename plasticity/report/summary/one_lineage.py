"""The summary of a study that has one lineage."""

from collections.abc import Iterator
from dataclasses import replace

from plasticity.analysis.verdict import Verdict
from plasticity.report.blocks import cut
from plasticity.report.commands import Commands
from plasticity.report.summary.parts import Step, Summary
from plasticity.report.text import case_wording, reply_wording, wording
from plasticity.results.final_tests import FinalTest
from plasticity.results.lineages import LineageResult
from plasticity.results.stopping import goal_of
from plasticity.results.study import StudyResults
from plasticity.util.formatting import dollars, figure

HEADLINES = {
    Verdict.LEARNED: "The agent improved on {noun}s that it had never seen.",
    Verdict.GOT_WORSE: "The agent got worse on {noun}s that it had never seen.",
    Verdict.NO_RELIABLE_CHANGE: "The study does not show that the agent improved.",
}
READINGS = {
    Verdict.LEARNED: "That is unlikely to be luck.",
    Verdict.GOT_WORSE: "That is unlikely to be luck.",
    Verdict.NO_RELIABLE_CHANGE: "The interval includes 0, so the change could be luck.",
}
BY_WINDOWS = (
    "There is no closing test, so the gain compares late checkpoints of the curve with early ones."
)
PROVISIONAL = (
    "This is provisional until the study ends. Stopping as soon as it looks good makes a false"
    " alarm about three times as likely."
)


def describe(summary: Summary, found: StudyResults, commands: Commands) -> None:
    [lineage] = found.lineages
    summary.happened += happened(lineage)
    summary.happened += reply_wording.nothing_scored(lineage.test)
    summary.happened += reply_wording.missing_answers(sides := reply_wording.named(lineage.answers))
    summary.warnings += reply_wording.not_bare(sides)
    # A final test is the best evidence, so it comes first.
    summary.certainty += map(case_wording.final_test, reversed(found.final_tests))
    summary.certainty += certainty(lineage)
    summary.certainty += map(case_wording.against_production, found.production_tests)
    priced = with_final_gain(lineage, found.final_tests)
    if priced is not lineage:
        summary.certainty.append("Quote the final test's gain, which the costs below also use.")
    summary.cost += price(priced)
    summary.cost += case_wording.cost_of_answering(priced)
    summary.steps += steps(lineage, found, commands)


def with_final_gain(lineage: LineageResult, tests: list[FinalTest]) -> LineageResult:
    """Use the final test's gain in place of the held-out one, if it tested the last checkpoint."""
    last = lineage.run.checkpoints_completed - 1
    if not (tests and tests[-1].finished and tests[-1].checkpoint == last):
        return lineage
    if not (gain := tests[-1].gain):
        return lineage
    verdict = Verdict.LEARNED if is_confirmed(tests) else Verdict.NO_RELIABLE_CHANGE
    result = replace(
        lineage.result, verdict=verdict, gain_points=gain.points, gain_interval=gain.interval
    )
    return replace(lineage, result=result)


def happened(lineage: LineageResult) -> Iterator[str]:
    run, result = lineage.run, lineage.result
    if lineage.test and lineage.test.identical:
        yield "The agent ended with the files that it began with, so it gained nothing."
    elif result.gain_interval and (ends := wording.observed(result)):
        yield HEADLINES[result.verdict].format(noun=run.noun)
        spans = (0, 0), (run.checkpoints_completed - 1,) * 2
        if result.windows and not lineage.test:
            spans = result.windows.early, result.windows.late
        early, late = map(wording.checkpoints_in, spans)
        opening = "In the closing test, its" if lineage.has_own_test else "Its held-out"
        yield f"{opening} score went from {ends[0]} at {early} to {ends[1]} at {late}."
    else:
        yield "There is no verdict yet."
    if lineage.never_changed and lineage.last_note:
        yield f"The learner's last note was: {cut(' '.join(lineage.last_note.split()), 400)}"
    if not run.is_finished:
        yield wording.progress(run)
    elif run.has_met_goal:
        yield f"Your stopping rule ended the study at checkpoint {run.checkpoints_completed - 1}."
    if (target := goal_of(run).target) and (seen := result.observed):
        score = 100 * seen.last_wins / seen.last_games
        yield case_wording.against_target(score, round(seen.last_games), target)


def certainty(lineage: LineageResult) -> Iterator[str]:
    run, result, test = lineage.run, lineage.result, lineage.test
    if not result.gain_interval:
        yield (
            "The study ends with a test of its last checkpoint against its first."
            if run.measure == "ends"
            else "A verdict needs at least two finished checkpoints."
        )
    elif test and test.identical:
        yield "Identical files need no test."
    else:
        gain = wording.points(result.gain_points, result.gain_interval, result.confidence)
        yield f"On held-out {run.noun}s, the gain is about {gain}."
        yield READINGS[result.verdict]
        if not (test or result.items_repeat):
            yield BY_WINDOWS
        if not run.is_finished:
            yield PROVISIONAL
    if test and test.attempt > 1:
        yield wording.candidates(test.attempt, test.new_items)


def price(lineage: LineageResult) -> Iterator[str]:
    """Say what the gain cost: the whole bill for a team, and the learning cost for research."""
    run, result = lineage.run, lineage.result
    if result.verdict is Verdict.LEARNED and result.gain_points and not run.unmetered_episodes:
        gain = f"That is {figure(result.gain_points)} points for"
        if run.own_cases and run.billed_usd:
            yield f"{gain} {dollars(run.billed_usd)}, including the tests."
        elif result.learning_cost_usd:
            yield f"{gain} {dollars(result.learning_cost_usd)} of learning cost, without measuring."
        elif lineage.curve and lineage.curve.tokens:
            yield f"{gain} {lineage.curve.tokens:,.0f} tokens of learning."
    if run.inherited_cost_usd:
        yield f"The files that it began with had cost {dollars(run.inherited_cost_usd)} to learn."
    if staff := goal_of(run).staff_cost_usd:
        yield f"Staff time cost another {dollars(staff)}."


def steps(lineage: LineageResult, found: StudyResults, commands: Commands) -> Iterator[Step]:
    run, result, advice = lineage.run, lineage.result, lineage.advice
    if run.saw_inventory is False:
        yield Step("Make your agent send the instructions to its model, and start a new study.")
    elif result.verdict is Verdict.GOT_WORSE and not is_confirmed(found.final_tests):
        look = "To see which edit did the harm, read the section on what each round changed."
        yield Step(f"Stop, and keep checkpoint 0. {look}")
        return
    elif not run.is_finished and not found.final_tests:
        yield continuing(run.stopped, "run", commands)
    elif lineage.test and lineage.test.nothing_scored and run.own_cases:
        yield Step(reply_wording.what_to_check(lineage.test, run.noun))
        return
    elif found.production_tests and found.production_tests[-1].verdict != "better":
        yield Step("Keep what is in production.")
    elif result.verdict is Verdict.LEARNED or found.final_tests:
        yield from shipping(found, commands)
        if lineage.test and lineage.test.attempt > 1 and not found.production_tests:
            yield Step(
                "It has been tested only against checkpoint 0. If you already use a later one, put"
                " its number in place of N, and test whether the new one is better:",
                commands.compare_checkpoints(run.checkpoints_completed - 1),
            )
    elif result.gain_interval and not lineage.never_changed:
        yield Step(
            f"Keep checkpoint 0 for now. A larger test would narrow the interval: four times as"
            f" many {run.noun}s halve it. To see why the agent makes its mistakes, run:",
            commands.on_the_folder("diagnose"),
        )
    else:
        yield Step("Keep checkpoint 0. The section on each round shows what the learner tried.")
    if advice and run.is_finished and advice.action == "continue":
        more = f"More rounds are likely to help. {advice.reason} Raise `checkpoints`, and run:"
        yield Step(more, commands.again("run"))
    elif advice and result.gain_interval:
        yield Step(f"{case_wording.ADVICE[advice.action]} {advice.reason}")


def is_confirmed(tests: list[FinalTest]) -> bool:
    return bool(tests and tests[-1].gain and tests[-1].gain.interval[0] > 0)


def shipping(found: StudyResults, commands: Commands) -> Iterator[Step]:
    """Name the checkpoint to use, and the test that it still needs."""
    runs, tests = {run.run_id: run for run in found.runs}, found.final_tests
    if tests and not tests[-1].finished:
        yield Step("Finish the final test:", commands.again("final"))
        return
    if tests and not is_confirmed(tests):
        yield Step("Keep checkpoint 0, because the final test did not confirm a gain.")
        return
    if tests:
        run, number = runs[tests[-1].run_id], tests[-1].checkpoint
    else:
        assert found.best
        run, number = runs[found.best.checkpoint.run_id], found.best.checkpoint.number
    named = run.run_id if len(runs) > 1 else None
    verb = "ship" if run.own_cases else "use"
    which = f"checkpoint {number}" + (f" of {named}" if named else "")
    export = commands.export(named, number)
    if tests or run.measure == "ends":
        yield Step(f"{verb.capitalize()} {which}. This writes its files into a folder:", export)
    elif run.own_cases and not run.setting("environment", "final"):
        flattered = (
            "It was chosen for its held-out score, so that score is probably a little too high."
        )
        yield Step(f"Ship {which}. {flattered} This writes its files into a folder:", export)
    else:
        unseen = f"sealed {run.noun}s" if run.own_cases else "new games"
        yield Step(
            f"The one to {verb} is {which}. It was chosen for its held-out score, so that score is"
            f" probably a little too high. First confirm it on {unseen}:",
            commands.on_the_folder("final", *(("--run", named) if named else ())),
        )
        yield Step("If that confirms the gain, write its files into a folder:", export)


def continuing(stopped: str | None, name: str, commands: Commands) -> Step:
    if (stopped or "").startswith("budget"):
        text = "Raise `budget_usd` in the study file, and then continue with this command."
    else:
        text = "If it is not running now, continue it with this command."
    return Step(f"{text} Finished work is not paid for again.", commands.again(name))
