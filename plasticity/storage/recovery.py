"""Rebuild the ledger from the journals, each of which holds the bills of its own replies."""

from collections.abc import Iterator

from plasticity.core.records import Account, Reply, Reservation, Settlement, Started
from plasticity.storage import journal
from plasticity.storage.layout import Folder
from plasticity.util import files


def journalled_bills(folder: Folder) -> Iterator[tuple[Started, Settlement]]:
    seen = set()
    for path in sorted(folder.root.glob("lineages/*/journals/*.jsonl")):
        started = journal.first_event(path)
        for event in journal.read(path):
            bill = event.bill if isinstance(event, Reply) else None
            if bill and isinstance(started, Started) and bill.call_id not in seen:
                seen.add(bill.call_id)
                yield started, bill


def restore_ledger(folder: Folder) -> None:
    """Write the ledger again if it is gone. Calls that failed are in no journal, and stay lost."""
    if folder.ledger.exists() and folder.ledger.stat().st_size:
        return
    entries: list[Reservation | Settlement] = []
    for started, bill in journalled_bills(folder):
        usd = bill.undiscounted_usd if bill.cost_usd is None else bill.cost_usd
        account = started.model_dump(include=set(Account.model_fields))
        entries += [
            Reservation(
                **account,
                call_id=bill.call_id,
                worst_case_usd=usd,
                reserved_usd=usd,
                owner="restored",
                at=bill.at,
            ),
            bill,
        ]
    if entries:
        # The database remembers how far it had read the lost file.
        folder.database.unlink(missing_ok=True)
        files.write_whole(folder.ledger, "".join(e.model_dump_json() + "\n" for e in entries))
