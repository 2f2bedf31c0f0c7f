"""The `compare` operation: two variants play the same items, until the paired test stops."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self, cast

import numpy as np

from plasticity.analysis import paired_test
from plasticity.analysis.curve import Floats, floats
from plasticity.analysis.paired import Estimate
from plasticity.analysis.paired_test import Design, Look, PairedVerdict
from plasticity.core.environment import Environment
from plasticity.core.errors import PlasticityError
from plasticity.core.records import Ended, Episode, Item, Reply
from plasticity.core.terms import Checkpoint
from plasticity.experiments import hosts
from plasticity.play import recall
from plasticity.play.player import MOST_FAULTED, Player
from plasticity.storage import comparisons, journal
from plasticity.storage.comparisons import Change, PairedResult
from plasticity.storage.layout import Folder

SHOWN_CHARACTERS = 200
ALMOST_NOTHING = 0.05
# If the replies hold answers, fewer wrong ones than this on each side may be bad luck.
LEAST_HOPELESS_PAIRS = 12
AMOUNTS = ("cost", "tokens", "calls", "time")

# One variant's episodes on each item, in the order of play. Repeats of an item are averaged.
Side = Sequence[Sequence[Episode]]


@dataclass(frozen=True)
class Test:
    # Says what is tested. Its figures are filled in after each look.
    blank: PairedResult
    a: Side
    b: Side


def compare(player: Player, design: Design, tests: Sequence[Test]) -> list[PairedResult]:
    """Run tests on the same items, until all have stopped. A shared side is played once."""
    saved = [comparisons.read(player.folder, t.blank.run_id, t.blank.name) for t in tests]
    results = [result or test.blank for result, test in zip(saved, tests, strict=True)]
    if all(
        r.finished and not has_passing_faults(player, t, r)
        for r, t in zip(results, tests, strict=True)
    ):
        return results
    for result in results:
        comparisons.save(player.folder, result)
    sides = (side[: design.max_pairs] for test in tests for side in (test.a, test.b))
    player.workload.begin(len({episode for side in sides for item in side for episode in item}))
    tests = [
        replace(test, blank=result.reopened()) for test, result in zip(tests, results, strict=True)
    ]
    reached = min(max(result.pairs for result in results), design.max_pairs)
    for pairs in (size for size in design.looks() if size >= reached):
        play_pairs(player, [side[:pairs] for test in tests for side in (test.a, test.b)])
        looks = [
            paired_test.look(design, *(scores(player, s[:pairs]) for s in (t.a, t.b)))
            for t in tests
        ]
        results = [described(player, t, pairs, look) for t, look in zip(tests, looks, strict=True)]
        is_last = all(result.finished for result in results)
        results = [result.model_copy(update={"finished": is_last}) for result in results]
        for result in results:
            comparisons.save(player.folder, result)
        if is_last:
            break
    return results


def has_passing_faults(player: Player, test: Test, result: PairedResult) -> bool:
    """Return True if playing a finished test's unscored episodes again could give them a score."""
    sides = (test.a, test.b) if result.faulted_pairs else ()
    episodes = (episode for side in sides for same in side[: result.pairs] for episode in same)
    return any(player.score(each) is None and player.own_failures(each) < 2 for each in episodes)


def blank(
    checkpoint: Checkpoint, kind: str, name: str, design: Design, **labels: Any
) -> PairedResult:
    return PairedResult(
        run_id=checkpoint.run_id,
        checkpoint=checkpoint.number,
        kind=cast(Any, kind),
        name=f"{kind}_{name}",
        max_pairs=design.max_pairs,
        margin_points=round(100 * design.margin, 9),
        **labels,
    )


def side_of(episodes: Iterable[Episode]) -> Side:
    return [[episode] for episode in episodes]


def save_identical(folder: Folder, result: PairedResult) -> PairedResult:
    """Record that a variant equals itself, which needs no play."""
    same = {"difference_points": 0, "interval": (0, 0), "verdict": "equivalent", "p_value": 0.5}
    same |= {"cost_ratio": 1, "cost_ratio_interval": (1, 1), "identical": True, "finished": True}
    comparisons.save(folder, result := result.model_copy(update=same))
    return result


def play_pairs(player: Player, sides: Sequence[Side]) -> None:
    """Play item by item, so that drift at the provider falls on all sides alike.

    Faults of earlier looks are tried again. The sides take turns to go first.
    """
    items = [
        [e for repeats in (reversed(same_item) if number % 2 else same_item) for e in repeats]
        for number, same_item in enumerate(zip(*sides, strict=True))
    ]
    player.play_together(items)
    episodes = list(dict.fromkeys(episode for same_item in items for episode in same_item))
    faulted = [episode for episode in episodes if player.score(episode) is None]
    if len(faulted) > MOST_FAULTED * len(episodes):
        raise PlasticityError(
            f"{len(faulted)} of {len(episodes)} episodes ended in a fault. The last was: "
            f"{journal.fault(player.folder.journal(faulted[-1]))}",
            "outage",
        )


def scores(player: Player, side: Side) -> Floats:
    """Return each item's mean score, which is NaN if one of its episodes has a fault."""
    by_item = ([player.score(episode) for episode in repeats] for repeats in side)
    return floats([fmean(math.nan if s is None else s for s in repeats) for repeats in by_item])


def described(player: Player, test: Test, pairs: int, look: Look) -> PairedResult:
    a, b = scores(player, test.a[:pairs]), scores(player, test.b[:pairs])
    whole = np.flatnonzero(~np.isnan(a + b)).tolist()
    ours, theirs = (
        [Summary.of(player.folder, side[n]) for n in whole] for side in (test.a, test.b)
    )
    changes = [
        change(player.draws.item(test.a[n][0].item), a[n], b[n], first, second)
        for n, first, second in zip(whole, ours, theirs, strict=True)
        if a[n] != b[n]
    ]
    figures = in_points(look.estimate) | {
        "finished": look.is_last,
        "verdict": look.verdict.value,
        "pairs": pairs,
        "faulted_pairs": pairs - len(whole),
        "faulted_episodes": int(np.isnan(a).sum() + np.isnan(b).sum()),
        "truncated_replies": sum(each.truncated for each in ours + theirs),
        "improved": [each for each in changes if each.b > each.a],
        "regressed": [each for each in changes if each.b < each.a],
    }
    for name, side, summaries in (("a", a, ours), ("b", b, theirs)):
        cost = sum(each.cost for each in summaries)
        figures[f"{name}_score"] = 100 * paired_test.observed_mean(side[whole])
        figures[f"{name}_forfeits"] = sum(each.forfeits for each in summaries)
        figures[f"{name}_cost_usd"] = None if math.isnan(cost) else cost
        errors = [error for each in summaries for error in each.failures]
        figures[f"{name}_failures"] = len(errors)
        figures[f"{name}_error"] = errors[-1][:300] if errors else None
    models = [
        player.study.conditions[side[0][0].variant.condition].model for side in (test.a, test.b)
    ]
    if (models[0].name, models[0].providers) == (models[1].name, models[1].providers):
        figures |= hosts.checked(
            *([h for each in side for h in each.hosts] for side in (ours, theirs))
        )
    if has_scored_nothing(player.environment, look, a[whole], b[whole], ours + theirs):
        figures |= {"finished": True, "verdict": "undecided", "nothing_scored": True}
    for amount in AMOUNTS:
        of_a, of_b = (floats([getattr(s, amount) for s in side]) for side in (ours, theirs))
        if ratio := paired_test.ratio(of_a, of_b):
            figures |= {
                f"{amount}_ratio": ratio.value,
                f"{amount}_ratio_interval": (ratio.low, ratio.high),
            }
    return test.blank.model_copy(update=figures)


def has_scored_nothing(
    environment: Environment, look: Look, a: Floats, b: Floats, summaries: Sequence["Summary"]
) -> bool:
    """Return True if the test should end because neither side scores, whatever the reason."""
    if not len(a) or max(a.mean(), b.mean()) > ALMOST_NOTHING or environment.scale:
        return False
    if look.verdict in (PairedVerdict.BETTER, PairedVerdict.WORSE):
        return False
    lacks_answers = fmean(each.lacks_an_answer for each in summaries) > 0.5
    is_plain = len(a) >= (paired_test.least_pairs() if lacks_answers else LEAST_HOPELESS_PAIRS)
    return look.is_last or (is_plain and not environment.expects_low_scores())


def in_points(estimate: Estimate) -> dict[str, object]:
    interval = (100 * estimate.low, 100 * estimate.high)
    return {
        "difference_points": 100 * estimate.value,
        "interval": interval,
        "p_value": estimate.p_value,
    }


@dataclass(frozen=True)
class Summary:
    """What one side used on one item. An amount that the provider did not report is NaN."""

    cost: float
    tokens: float
    calls: float
    time: float
    forfeits: int
    truncated: int
    answer: str | None
    lacks_an_answer: bool
    failures: list[str]
    hosts: list[str]

    @classmethod
    def of(cls, folder: Folder, repeats: Sequence[Episode]) -> Self:
        logs = [journal.read(folder.journal(episode)) for episode in repeats]
        recalls = [journal.read(folder.journal(recall.journal_of(episode))) for episode in repeats]
        bills = [e.bill for log in logs + recalls for e in log if isinstance(e, Reply) and e.bill]
        moves, endings = (
            journal.moves(logs[0]),
            [e for log in logs for e in log[-1:] if isinstance(e, Ended)],
        )
        answer = next((e.answer for e in endings), None) or (
            moves[0].action if len(moves) == 1 else None
        )
        is_unmetered = any(ended.unmetered for ended in endings)
        unseen = math.nan if is_unmetered else 0
        return cls(
            cost=unseen + sum(math.nan if b.cost_usd is None else b.cost_usd for b in bills),
            tokens=unseen
            + sum(
                b.usage.input_tokens + b.usage.output_tokens if b.usage else math.nan for b in bills
            ),
            calls=unseen + len(bills),
            truncated=sum(bill.truncated for bill in bills),
            time=sum(events[-1].at - events[0].at for events in logs),
            forfeits=sum(ended.end_reason != "finished" for ended in endings),
            answer=answer and answer[:SHOWN_CHARACTERS],
            lacks_an_answer=any(ended.answer_form == "none" for ended in endings),
            failures=[e.feedback or "" for e in endings if e.end_reason == "failed"],
            hosts=[bill.provider for bill in bills if bill.provider],
        )


def change(item: Item, a: float, b: float, first: Summary, second: Summary) -> Change:
    return Change(
        item_id=item.id,
        name=str(item.data.get("id", item.id)),
        text=str(item.data.get("input") or " ".join(item.opening))[:SHOWN_CHARACTERS],
        a=100 * float(a),
        b=100 * float(b),
        a_answer=first.answer,
        b_answer=second.answer,
    )
