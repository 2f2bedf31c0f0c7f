"""What each round of learning changed."""

from dataclasses import dataclass, replace

from plasticity import inventory
from plasticity.store.tables import Database, fetch, fetch_values


@dataclass(frozen=True)
class Edit:
    checkpoint: int
    rejections: list[str]
    # What the learner said of the round.
    note: str | None
    # None if there was no room for it.
    diff: str | None = None


def edits(db: Database, run_id: str, room: int) -> list[Edit]:
    """Return each round's edit, with diffs of about `room` characters in all."""
    found, before = [], inventory_texts(db, run_id, 0)
    for edit in fetch(db, Edit, "rejections", run_id=run_id):
        after = inventory_texts(db, run_id, edit.checkpoint + 1) if room > 0 else {}
        diff = inventory.diff(before, after) if after else ""
        found.append(replace(edit, diff=diff) if room > 0 else edit)
        room, before = room - len(diff), after
    return found


def inventory_texts(db: Database, run_id: str, checkpoint: int) -> dict[str, str]:
    return dict(fetch_values(db, "inventory", run_id=run_id, checkpoint=checkpoint))
