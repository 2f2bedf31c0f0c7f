"""The user's own prompt or folder, from which checkpoint 0 begins."""

import os
from pathlib import Path

from plasticity import inventory
from plasticity.core.errors import BadInput
from plasticity.storage.layout import Folder

# Such files hold keys.
PERSONAL = (".env", "settings.local.json", ".credentials.json", "auth.json")


def read(start_from: str | list[str]) -> dict[str, Path]:
    """Return the files by their paths in the inventory. Those in a list keep their names."""
    if isinstance(start_from, str):
        return within_limits(walk(Path(start_from)), start_from)
    found: dict[str, Path] = {}
    for source in map(Path, start_from):
        inner = {f"{source.name}/{name}": path for name, path in walk(source).items()}
        found |= inner if source.is_dir() else {source.name: source}
    return within_limits(found, ", ".join(start_from))


def walk(source: Path) -> dict[str, Path]:
    """List a file or folder. These files are the user's, so links are followed."""
    if source.is_file():
        known = source.name.lower() in inventory.INSTRUCTION_FILES
        found = {source.name if known else inventory.INSTRUCTION_FILES[0]: source}
    elif source.is_dir():
        found = {}
        for parent, folders, names in os.walk(source, followlinks=True):
            folders[:] = [name for name in folders if name not in (".git", inventory.IGNORED)]
            paths = filter(
                Path.is_file, (Path(parent, name) for name in names if name not in PERSONAL)
            )
            found |= {path.relative_to(source).as_posix(): path for path in paths}
            if len(found) > inventory.MAX_FILES:
                break
    else:
        raise BadInput(f"start_from names {source}, which does not exist.")
    return found


def within_limits(found: dict[str, Path], source: str) -> dict[str, Path]:
    size = sum(path.stat().st_size for path in found.values())
    too_deep = any(name.count("/") > inventory.MAX_DEPTH for name in found)
    if len(found) > inventory.MAX_FILES or size > inventory.MAX_BYTES or too_deep:
        raise BadInput(
            f"start_from names {source}, which is more than an inventory holds: "
            f"{inventory.MAX_FILES} files, {inventory.MAX_BYTES >> 20} MB and "
            f"{inventory.MAX_DEPTH} levels. Name only the agent's instructions, skills and tools."
        )
    return found


def refuse_answers(source: Path, answers: list[Path]) -> None:
    """Refuse to give the agent a folder that holds right answers."""
    for path in answers:
        if path.is_relative_to(source):
            raise BadInput(
                f"The agent would be given {source}, which holds {path} and so the right answers. "
                "Give it a folder with its own files alone."
            )


def keep(start_from: str | list[str], folder: Folder) -> None:
    with inventory.new(folder.start) as root:
        for name, path in read(start_from).items():
            inventory.write(root, name, path.read_bytes(), os.access(path, os.X_OK))


def has_changed(start_from: str | list[str], folder: Folder) -> bool:
    """Return True if the user's files differ from the copy, and False if they are gone."""
    try:
        now, was = read(start_from), walk(folder.start)
    except BadInput:
        return False
    return now.keys() != was.keys() or any(now[n].read_bytes() != was[n].read_bytes() for n in now)
