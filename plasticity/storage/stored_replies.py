"""Replies that a later comparison may use again, kept beside the study file."""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from plasticity.core.records import Record, Reply
from plasticity.storage import seen
from plasticity.util import files

HOUR_S, USUAL_HOURS = 3600, 24


class StoredReply(Record):
    reply: Reply
    seconds: float
    # For an outside agent: the reply as the provider sent it.
    wire: str | None = None


class StoredReplies:
    def __init__(self, home: Path, claims: Path, hours: float) -> None:
        """`claims` is in the results folder, and lists the replies that this has used."""
        self._root, self._claims, self._hours = home / "replies", claims, hours
        seen.prepare(home)
        claims.mkdir(exist_ok=True)

    def take(self, key: str) -> StoredReply | None:
        """Return a reply to that request. None is used twice in one comparison."""
        for path in sorted(self._root.glob(f"{key[:2]}/{key}.*.json")) if self._hours else ():
            # Another command may be removing old replies.
            with suppress(OSError, ValidationError):
                if time.time() - path.stat().st_mtime < self._hours * HOUR_S and self._claim(path):
                    return StoredReply.model_validate_json(path.read_bytes())
        return None

    def keep(self, key: str, stored: StoredReply) -> None:
        path = self._root / key[:2] / f"{key}.{time.time_ns()}-{uuid.uuid4().hex[:6]}.json"
        # The journal has the reply too, so losing this copy costs at most one call.
        with suppress(OSError):
            self._claim(path)
            files.write_whole(path, stored.model_dump_json(), durable=False)

    def remove_old(self) -> None:
        oldest = time.time() - max(self._hours, USUAL_HOURS) * HOUR_S
        for path in self._root.glob("*/*.json"):
            with suppress(OSError):
                if path.stat().st_mtime < oldest:
                    path.unlink()

    def _claim(self, path: Path) -> bool:
        try:
            os.close(os.open(self._claims / path.name, os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        return True
