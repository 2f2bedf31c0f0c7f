"""The rounds of a selection rule, in words."""

from plasticity.core.records import Round
from plasticity.report.blocks import cut
from plasticity.report.text import wording
from plasticity.results.study import StudyResults
from plasticity.util.formatting import counted
from plasticity.util.grouping import grouped

PUBLISHED_WARNING = (
    "The published rule keeps an equally good edit about one time in five, and never measures the "
    "parent again. Trust the retest and the verdict, not these trials."
)
SHOWN_TRIALS = 40


def by_lineage(found: StudyResults) -> dict[str, list[Round]]:
    return grouped(found.rounds, lambda row: row.run_id)


def headline(row: Round) -> str:
    fate = "kept" if row.kept else "not kept"
    return f"Round {row.checkpoint + 1}, {fate}. {row.reason}"


def evidence(row: Round) -> str:
    if row.candidate_score is None:
        return "No trials were played."
    new = sum(trial.new_item for trial in row.trials)
    parent = row.parent_score
    rival = "the best inventory so far" if row.rule == "measured" else "its parent"
    sentences = [
        f"{counted(len(row.trials), 'trial')}, {new} of them on new items.",
        f"The edit scored {100 * row.candidate_score:.0f} of 100"
        + ("." if parent is None else f", and {rival} {100 * parent:.0f}."),
        (f"It has {counted(row.candidate_lines or 0, 'line')}, and its parent {row.parent_lines}."),
    ]
    if row.probability is not None:
        # Trials never make it certain, so it is not rounded to 0 or 1.
        rounded = f"{row.probability:.2f}"
        chance = {"1.00": "over 0.99", "0.00": "under 0.01"}.get(rounded, rounded)
        sentences.append(f"The probability that it is better is {chance}.")
    if row.p_value is not None:
        sentences.append(f"The one-sided p-value is {row.p_value:.2g}.")
    return " ".join(sentences)


def trial_table(row: Round) -> tuple[str, list[str], list[list[str]]]:
    trials = row.trials
    title = (
        f"The first {SHOWN_TRIALS} of {len(trials)} trials" if trials[SHOWN_TRIALS:] else "Trials"
    )
    body = [
        [
            t.item_id,
            t.side,
            f"{t.score:g}",
            f"{t.tokens:,}",
            cut(t.feedback or "", 200),
        ]
        for t in trials[:SHOWN_TRIALS]
    ]
    return title, ["item", "side", "score", "tokens", "feedback"], body


def retest(found: StudyResults, run_id: str) -> str:
    rounds = by_lineage(found)[run_id]
    if not any(row.kept for row in rounds):
        return "No edit was kept, so there is no winner to retest."
    last = max(row.checkpoint for row in rounds if row.kept)
    tests = [each for each in found.ablations if each.run_id == run_id and each.checkpoint > last]
    lineage = next(each for each in found.lineages if each.run.run_id == run_id)
    if lineage.test or lineage.run.awaits_test or lineage.run.measure == "ends":
        return "The study's verdict tests the winner against checkpoint 0."
    if not tests:
        return "The winner is retested against checkpoint 0 when the study ends."
    latest = max(tests, key=lambda each: each.checkpoint)
    return f"Retest against checkpoint 0, on held-out items: {wording.ablation(latest)}"
