"""With measure = "ends": the paired test of each lineage's last checkpoint against checkpoint 0."""

from dataclasses import replace

import numpy as np

from plasticity.analysis import paired_test
from plasticity.analysis.paired_test import Design
from plasticity.analysis.pooling import pooled_gain
from plasticity.config.settings import Study
from plasticity.core.environment import MAX_EPISODES
from plasticity.core.records import Item, ItemRef
from plasticity.core.terms import Checkpoint, Purpose, Split
from plasticity.experiments import unseen_items
from plasticity.experiments.compare import (
    Side,
    Test,
    blank,
    compare,
    in_points,
    play_pairs,
    save_identical,
    scores,
    side_of,
)
from plasticity.play.player import Player, episodes_of
from plasticity.storage import comparisons
from plasticity.storage.comparisons import PairedResult
from plasticity.util.grouping import grouped


def design_for(study: Study, available: int | None) -> Design:
    """Choose the test's design. Pooled lineages need the same items, so they get a single look."""
    design = unseen_items.design_for(study, available)
    if study.lineages == 1:
        return design
    # Variation between lineages limits what more games can show, so half as many are played.
    halved = available is None and not study.max_pairs
    return replace(design, max_pairs=design.max_pairs // (2 if halved else 1), is_sequential=False)


def planned_design(study: Study) -> Design:
    held_out = unseen_items.remaining(study, [Split.ID], set())
    most = study.environment.most_tested(Split.ID)
    return design_for(study, None if held_out is None else min(len(held_out), most))


def refuse_too_few(study: Study) -> None:
    if study.measure == "ends" and study.checkpoints:
        unseen_items.refuse_too_few(
            planned_design(study).max_pairs, "Add more, or raise environment.id."
        )


def test_ends(player: Player) -> None:
    folder, study = player.folder, player.study
    lasts = [folder.completed(run_id)[-1] for run_id in study.runs()]
    earlier = comparisons.read_all(folder, "ends")
    # A study that has been extended is tested again. One that has not keeps its attempt.
    attempt = max((result.attempt for result in earlier), default=1)
    if any(
        r.attempt == attempt and Checkpoint(r.run_id, r.checkpoint) not in lasts for r in earlier
    ):
        attempt += 1
    refs, _ = items_for(player, lasts, attempt)
    unseen_items.refuse_too_few(len(refs), "The others were trained on. Add more items.")
    for members in grouped(lasts, lambda last: study.runs()[last.run_id]).values():
        test_condition(player, members, attempt)


def items_for(player: Player, lasts: list[Checkpoint], attempt: int) -> tuple[list[ItemRef], bool]:
    """Return the attempt's items, and whether no earlier attempt has played them."""
    draws, most = player.draws, planned_design(player.study).max_pairs
    trained = unseen_items.trained_on(draws, lasts)
    tested = unseen_items.played_by(
        draws, lambda n: n.startswith("ends_") and not n.startswith(f"ends_{attempt}_")
    )

    def choose() -> list[Item]:
        new = unseen_items.choose(draws, [Split.ID], most, trained | tested, f"ends/{attempt}")
        if tested and len(new) < max(most / 2, paired_test.least_pairs()):
            every = unseen_items.choose(draws, [Split.ID], MAX_EPISODES, trained, f"ends/{attempt}")
            # The new items are all kept, and earlier ones make up the number.
            unplayed = {item.id for item in new}
            chosen = {item.id for item in sorted(every, key=lambda i: i.id not in unplayed)[:most]}
            return [item for item in every if item.id in chosen]
        return new

    refs = draws.saved("ends", player.environment.traits.scored_split, str(attempt), choose)
    are_new = not any(player.environment.identity(draws.item(ref)) in tested for ref in refs)
    return [ref.model_copy(update={"split": Split.ID}) for ref in refs], are_new


def is_only_one_of_its_kind(player: Player, start: Checkpoint) -> bool:
    """Return True if there are other conditions, and none begins as the same variant."""
    study, name = player.study, player.study.runs()[start.run_id]
    others = [run_id for run_id, condition in study.runs().items() if condition != name]
    return bool(others) and not any(
        study.condition_of(run_id).acts_like(study.conditions[name])
        and player.variant_at(Checkpoint(run_id, 0)).inventory == player.variant_at(start).inventory
        for run_id in others
    )


def side_at(player: Player, checkpoint: Checkpoint, refs: list[ItemRef], attempt: object) -> Side:
    items = player.draws.named(f"ends_{attempt}_{checkpoint.number:03}", [refs])
    return side_of(episodes_of(player.variant_at(checkpoint), items, checkpoint, Purpose.EVAL))


def test_condition(player: Player, lasts: list[Checkpoint], attempt: int) -> None:
    refs, are_new = items_for(player, lasts, attempt)
    design = replace(planned_design(player.study), max_pairs=len(refs))
    labels = {"attempt": attempt, "new_items": are_new}

    def side(checkpoint: Checkpoint) -> Side:
        return side_at(player, checkpoint, refs, attempt)

    def result_for(last: Checkpoint, kind: str) -> PairedResult:
        name = f"{attempt}_{last.number:03}"
        return blank(
            last, kind, name, design, a="checkpoint 0", b=f"checkpoint {last.number}", **labels
        )

    # The lineages of a condition have the same checkpoint 0, so they share its episodes.
    first = lasts[0].at(0)
    changed = [last for last in lasts if player.variant_at(last) != player.variant_at(first)]
    for last in (last for last in lasts if last not in changed):
        save_identical(player.folder, result_for(last, "ends"))
    start = side(first)
    tests = [Test(result_for(last, "ends"), start, side(last)) for last in changed]
    compare(player, design, tests)
    if not changed and is_only_one_of_its_kind(player, first):
        # It gained nothing, but its score is what the other conditions are compared with.
        play_pairs(player, [start])
    if len(lasts) == 1:
        return
    pooled = result_for(lasts[0], "pooled")
    if not changed:
        save_identical(player.folder, pooled)
        return
    before = scores(player, start)
    after = np.array([scores(player, side(last)) if last in changed else before for last in lasts])
    estimate = pooled_gain(before, after)
    figures = in_points(estimate) | {
        "a_score": 100 * paired_test.observed_mean(before),
        "b_score": 100 * paired_test.observed_mean(after),
        "verdict": paired_test.verdict_of(estimate, design.margin).value,
        "pairs": len(refs),
        "finished": True,
    }
    comparisons.save(player.folder, pooled.model_copy(update=figures))
