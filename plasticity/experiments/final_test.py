"""The final test, on the sealed split. Each use is recorded before any of its cases is played."""

from plasticity.core.errors import BadInput
from plasticity.core.records import Episode
from plasticity.core.terms import Checkpoint, Purpose, Split
from plasticity.play.player import Player, episodes_of, interleaved
from plasticity.storage import final_log
from plasticity.storage.final_log import FinalAttempt


def begin(player: Player, chosen: Checkpoint, again: bool) -> FinalAttempt:
    """Record a new attempt, or return an unfinished one, which keeps the checkpoint it chose."""
    earlier = final_log.read(player.folder)
    if earlier and not again:
        if None in map(player.score, episodes(player, earlier[-1])):
            return earlier[-1]
        raise BadInput(
            "The sealed cases have been opened already, and `plasticity report` shows the result. "
            "A second look could guide your choice. To take it anyway, pass --again: the report "
            "will then say that the test is no longer clean.",
            "already_opened",
        )
    return final_log.add(player.folder, chosen)


def episodes(player: Player, attempt: FinalAttempt) -> list[Episode]:
    """Return the episodes of both sides. Until now, the sealed items are nowhere in the folder."""
    sealed = [ref.repeated(attempt.number - 1) for ref in player.draws.regular(Split.FINAL, 0)]
    sides = []
    for checkpoint in sorted({attempt.chosen.at(0), attempt.chosen}):
        items = player.draws.named(f"final_{attempt.number}_{checkpoint.number:03}", [sealed])
        sides.append(episodes_of(player.variant_at(checkpoint), items, checkpoint, Purpose.FINAL))
    return interleaved(sides)
