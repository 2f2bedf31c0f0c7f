"""The functions through which the agent's code sees and plays a game."""

from collections.abc import Callable

from pydantic import JsonValue

from plasticity.core.environment import Environment, Game
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Move
from plasticity.sandbox.cpu_clock import CpuClock
from plasticity.sandbox.socket_service import Functions


def shell_commands(environment: Environment) -> dict[str, str]:
    """Map each shell command to its function. `game NAME ARGS` calls the function NAME."""
    return {"game": ""} | (
        {environment.traits.command: "submit_action"} if environment.traits.command else {}
    )


def act(game: Game, action: str) -> Move:
    if game.outcome():
        raise IllegalAction("The episode is over.")
    if len(action) > game.longest_action:
        raise IllegalAction(f"An action may have at most {game.longest_action:,} characters.")
    return game.act(action)


def functions(
    game: Game, submit: Callable[[str], Move], clock: CpuClock | None = None
) -> Functions:
    def get_state() -> dict[str, JsonValue]:
        return game.state() | ({"cpu_left_s": round(clock.left_s(), 2)} if clock else {})

    def submit_action(action: str) -> JsonValue:
        move = submit(action)
        if clock:
            clock.next_move()
        return get_state() | {"opponent_action": move.opponent_action}

    return {
        "get_state": get_state,
        "view": game.view,
        **game.api(),
        "submit_action": submit_action,
    }
