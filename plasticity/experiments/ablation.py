"""Play a checkpoint again with and without its inventory, to see what the inventory adds."""

from enum import StrEnum

from plasticity.core.records import Episode, Item
from plasticity.core.terms import Checkpoint, Purpose
from plasticity.play.player import Player, episodes_of, interleaved
from plasticity.storage.draws import numbers_at


class Arm(StrEnum):
    """One side of an ablation."""

    WITH = "with"
    EMPTY = "empty"
    FORCED = "forced"
    FRESH = "fresh"


def ablate(player: Player, checkpoints: list[Checkpoint], arms: list[Arm], repeats: int) -> None:
    sides = (
        episodes(player, checkpoint, arm, repeats) for checkpoint in checkpoints for arm in arms
    )
    player.play_all(interleaved(sides))


def episodes(player: Player, checkpoint: Checkpoint, arm: Arm, repeats: int) -> list[Episode]:
    draws, environment = player.draws, player.environment
    split = environment.traits.scored_split

    def draw(number: int) -> list[Item]:
        return environment.draw(split, draws.seed, number, draws.used(split))

    if arm is Arm.FRESH:
        drawn = [draws.extra("ablation", split, index, draw) for index in range(repeats)]
    else:
        drawn = [
            draws.regular(split, numbers_at(environment, split, checkpoint.number)[0])
        ] * repeats
    variant = player.variant_at(checkpoint.at(0) if arm is Arm.EMPTY else checkpoint)
    variant = variant.model_copy(update={"must_use_inventory": arm is Arm.FORCED})
    items = draws.named(f"ablation_{checkpoint.number:03}_{arm}", drawn)
    return episodes_of(variant, items, checkpoint, Purpose.ABLATION, arm)
