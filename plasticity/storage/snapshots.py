"""Inventories by content hash. An episode can name any inventory once it is saved here."""

from pathlib import Path

from plasticity import inventory
from plasticity.storage.layout import Folder
from plasticity.util import locks


def save(folder: Folder, source: Path) -> str:
    """Copy the inventory unless an equal one is saved already, and return its hash."""
    target = folder.snapshot(digest := inventory.digest(source))
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        with locks.exclusive(folder.snapshot(".lock")):
            if not target.exists():
                inventory.copy(source, target)
    return digest
