"""Keep lineages level with each other, so that a budget that runs out leaves them comparable."""

from plasticity.core.terms import Checkpoint
from plasticity.play.player import Player
from plasticity.util import locks

POLL_S = 0.05
# Held-out play may go on while the next checkpoint trains, but lags by no more than that.
CHECKPOINTS_AT_ONCE = 2
# One more checkpoint may be drawing its items.
THREADS = CHECKPOINTS_AT_ONCE + 1


def wait_until_due(player: Player, checkpoint: Checkpoint) -> bool:
    """Wait until the checkpoint should start. Return False if its lineage has met its goal.

    Starting a checkpoint and drawing its items take seconds, so it starts one turn early, unless
    the stopping rule may end the lineage before it.
    """
    turn = checkpoint.number if player.study.goal.stop else max(checkpoint.number - 1, 0)
    wait_for_turn(player, turn)
    return player.folder.inventory(checkpoint.at(turn)).exists()


def wait_for_turn(player: Player, number: int) -> None:
    """Wait until every lineage has the inventory of this checkpoint."""
    folder, lagging = player.folder, number - CHECKPOINTS_AT_ONCE

    def is_behind(run_id: str) -> bool:
        return not folder.goal_met(run_id).exists() and (
            not folder.inventory(Checkpoint(run_id, number)).exists()
            or (lagging >= 0 and not folder.closed(Checkpoint(run_id, lagging)).exists())
        )

    def is_queued(run_id: str) -> bool:
        # A work pool may have no room for a lineage until another ends, so none waits for it.
        return bool(player.study.work_pool) and not locks.is_held(folder.lock(run_id))

    for run_id in player.study.runs():
        while is_behind(run_id) and not is_queued(run_id):
            player.stop.sleep(POLL_S)
