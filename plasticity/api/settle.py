"""Replace the unknown charges in a study's ledger with what the user's invoice says."""

from contextlib import closing
from pathlib import Path

from plasticity.storage import recovery
from plasticity.storage.layout import Folder
from plasticity.storage.ledger import Ledger
from plasticity.storage.manifest import read_manifest


def settle(path: Path, invoice_usd: float) -> tuple[int, float]:
    """Return how many calls were settled, and how much of the budget that frees."""
    budget = read_manifest(folder := Folder(path)).study.budget_usd
    with folder.coordinated():
        recovery.restore_ledger(folder)
        with closing(Ledger(folder.ledger, budget)) as ledger:
            # A kill can fall between journalling a reply and settling it.
            lost = ledger.totals().open
            for _, bill in recovery.journalled_bills(folder) if lost else ():
                if bill.call_id in lost:
                    ledger.settle(bill)
            return ledger.settle_unknown(invoice_usd)
