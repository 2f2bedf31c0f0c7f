"""One round under each selection rule. Its trials are journalled, so it can be decided again."""

from itertools import count
from pathlib import Path
from statistics import fmean

from plasticity import inventory
from plasticity.analysis import rsi_lab_rule, sequential
from plasticity.core.records import Review, Round, Trial
from plasticity.learning import advisers, reflector
from plasticity.learning.selection.trials import PlayAll, Trials
from plasticity.runtime.context import Runtime
from plasticity.storage import journal, rounds

PLAYS_OF_A_TASK = 3


def decide(runtime: Runtime, run_id: str, checkpoint: int, play_all: PlayAll) -> Round:
    folder, rule = runtime.folder, runtime.study.condition_of(run_id).selection.rule
    candidate = folder.candidate(run_id, checkpoint)
    begun = Round(
        run_id=run_id,
        checkpoint=checkpoint,
        kept=False,
        reason="",
        rule=rule,
        analysis=advisers.said(runtime, run_id, checkpoint, "analyst"),
        plan=advisers.said(runtime, run_id, checkpoint, "planner"),
        reviews=reviews(runtime, run_id, checkpoint),
        diff=rounds.diff(folder, run_id, checkpoint),
        candidate_lines=lines(candidate) if candidate.exists() else None,
        parent_lines=lines(folder.inventory(run_id, checkpoint)),
    )
    trials = Trials(runtime, run_id, checkpoint, play_all)
    if not candidate.exists():
        found: dict[str, object] = {"reason": f"It did not get past the {begun.reviews[-1].stage}."}
    elif not begun.diff:
        found = {"reason": "It changed nothing."}
    elif rule == "valid":
        found = {"kept": True, "reason": "It is valid."}
    else:
        found = (published if rule == "published" else measured)(runtime, begun, trials)
    return begun.model_copy(update=found | {"trials": trials.played})


def reviews(runtime: Runtime, run_id: str, checkpoint: int) -> list[Review]:
    found: list[Review] = []
    for attempt in count(1):
        ended = journal.ending(
            runtime.folder.journal(reflector.account(run_id, checkpoint, attempt))
        )
        if not ended:
            break
        by_critic = any(error.startswith(advisers.CRITIC_SAYS) for error in ended.errors)
        found.append(
            Review(attempt=attempt, stage="critic" if by_critic else "gate", errors=ended.errors)
        )
    return found


def lines(root: Path) -> int:
    texts = [
        text for path, text in inventory.texts(root).items() if not path.startswith("tracking/")
    ]
    return sum(bool(line.strip()) for text in texts for line in text.splitlines())


def published(runtime: Runtime, begun: Round, trials: Trials) -> dict[str, object]:
    """The same tasks in every round, and the parent keeps the score that it was kept with."""
    run_id, checkpoint = begun.run_id, begun.checkpoint
    tasks = range(runtime.study.condition_of(run_id).selection.tasks)
    plays = [
        play.model_copy(update={"episode": f"{play.episode}_{repeat + 1}", "repeat": repeat})
        for repeat in range(PLAYS_OF_A_TASK)
        for play in (runtime.draws.trial(run_id, checkpoint, 0, place) for place in tasks)
    ]
    earlier = rounds.before(runtime.folder, run_id, checkpoint)
    accepted = [summed(each, each.trials) for each in earlier if each.kept]
    candidate = summed(begun, trials.of_candidate(plays[: len(tasks)]))
    if rsi_lab_rule.screened_out(candidate.passes, accepted):
        kept, reason = False, "It passed no screening trial."
    else:
        trials.of_candidate(plays[len(tasks) :])
        candidate = summed(begun, trials.played)
        kept, reason = rsi_lab_rule.decide(candidate, accepted)
    found = {"kept": kept, "reason": reason, "candidate_score": float(candidate.rate)}
    for parent in accepted[-1:]:
        found["parent_score"] = float(parent.rate)
        found["probability"] = float(rsi_lab_rule.probability_better(candidate, parent))
    return found


def summed(edit: Round, trials: list[Trial]) -> rsi_lab_rule.Measured:
    passes = sum(trial.score > 0.5 for trial in trials)
    tokens = fmean(trial.tokens for trial in trials)
    return rsi_lab_rule.Measured(passes, len(trials), edit.candidate_lines or 0, tokens)


def measured(runtime: Runtime, begun: Round, trials: Trials) -> dict[str, object]:
    """Each round has its own items, and the parent plays them too."""
    run_id, checkpoint = begun.run_id, begun.checkpoint
    most = runtime.study.condition_of(run_id).selection.max_trials
    added = (begun.candidate_lines or 0) - (begun.parent_lines or 0)
    pairs: list[sequential.Pair] = []
    decision = None
    while not decision:
        places = range(len(pairs), min(len(pairs) + sequential.BATCH, most))
        plays = [runtime.draws.trial(run_id, checkpoint, checkpoint + 1, place) for place in places]
        for ours, theirs in trials.of_both(plays):
            pairs.append(sequential.Pair(ours.score - theirs.score, ours.tokens, theirs.tokens))
        decision = sequential.decide(
            pairs, simpler=added < 0, longer=added > 0, last=len(pairs) == most
        )
    return {
        "kept": decision.kept,
        "reason": decision.reason,
        "p_value": decision.p_value,
        "candidate_score": fmean(trial.score for trial in trials.played[::2]),
        "parent_score": fmean(trial.score for trial in trials.played[1::2]),
    }
