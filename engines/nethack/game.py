"""The host's side of a game: keys, limits and the screen."""

import json
import re
import sys
import tempfile
import time
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from plasticity.core.environment import Game
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Move, Outcome
from plasticity.engines.program import Program

# NLE's full keyboard.
KEYS = {
    **{chr(code): code for code in range(32, 123) if chr(code) not in "%?]"},
    **{"<esc>": 27, "<enter>": 13, "\n": 13, "<space>": 32},
    **{f"<C-{letter}>": ord(letter) & 0x1F for letter in "dortx"},
    **{f"<M-{letter}>": ord(letter) | 0x80 for letter in "?ACRTacdefijlmopqrstuvw"},
}
KEY = re.compile(r"<(?:esc|enter|space|[CM]-.)>|.", re.DOTALL)
# A longer silence is an outage or a rate limit, which is not the agent's time.
LONGEST_PAUSE_S = 240
FEEDBACK = ("score", "depth", "level", "hp", "turn", "message", "ending")


class NetHackGame(Game):
    def __init__(self, seed: int, most_keys: int, most_seconds: float) -> None:
        self.most_keys, self.most_seconds = most_keys, most_seconds
        self.keys, self.seconds, self._ticked = 0, 0.0, time.monotonic()
        # NLE leaves its files behind when it is killed, so they go in a folder of ours.
        self._folder = tempfile.TemporaryDirectory(prefix="plasticity-nethack-")
        worker = [sys.executable, "-P", "-m", "plasticity.engines.nethack.worker", str(seed)]
        self._program = Program(["/usr/bin/env", f"TMPDIR={self._folder.name}", *worker])
        self._program.name = "NetHack"

    @cached_property
    def _seen(self) -> dict[str, Any]:
        return self._press([])

    def view(self) -> str:
        screen = self.picture()
        if ending := self._ending():
            return (
                f"{screen}\nThe game is over ({ending}). Your best score:"
                f" {self._seen['best_score']}."
            )
        asks = (
            f" The game waits for an answer ({self._seen['prompt']})."
            if self._seen["prompt"]
            else ""
        )
        minutes = (self.most_seconds - self.seconds) / 60
        return f"{screen}\nLeft: {self.most_keys - self.keys} keys and {minutes:.0f} minutes.{asks}"

    def picture(self) -> str:
        return "\n".join(self._seen["screen"])

    def state(self) -> dict[str, JsonValue]:
        over = bool(self._ending())
        return self._seen | {
            "view": self.view(),
            "over": over,
            "legal_actions": [] if over else list(KEYS),
        }

    def act(self, action: str) -> Move:
        keys = KEY.findall(action)
        if unknown := [key for key in keys if key not in KEYS]:
            raise IllegalAction(f"{unknown[0]!r} is not on the keyboard, so nothing was sent.")
        if not keys:
            raise IllegalAction("Send at least one key.")
        self._seen = self._press([KEYS[key] for key in keys[: self.most_keys - self.keys]])
        self.keys += self._seen["pressed"]
        progress = {name: self._seen[name] for name in FEEDBACK}
        return Move(
            action=action,
            diagnostics=progress | {"keys": self.keys, "seconds": round(self.seconds)},
        )

    def restore(self, move: Move) -> None:
        self.act(move.action)
        seconds = move.diagnostics.get("seconds", 0)
        self.seconds, self._ticked = float(str(seconds)), time.monotonic()

    def outcome(self) -> Outcome | None:
        now = time.monotonic()
        self.seconds, self._ticked = self.seconds + min(now - self._ticked, LONGEST_PAUSE_S), now
        return Outcome(score=self._seen["best_score"]) if self._ending() else None

    def close(self) -> None:
        self._program.close()
        self._folder.cleanup()

    def _ending(self) -> str | None:
        limit = "out of keys" if self.keys >= self.most_keys else None
        return (
            self._seen["ending"]
            or limit
            or ("out of time" if self.seconds >= self.most_seconds else None)
        )

    def _press(self, codes: list[int]) -> dict[str, Any]:
        answer = self._program.ask([json.dumps(codes)], lambda text: text.endswith("}\n"))
        seen: dict[str, Any] = json.loads(answer.splitlines()[-1])
        return seen
