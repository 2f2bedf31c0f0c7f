"""Writes that survive a kill or a full disk."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from plasticity.core.errors import PlasticityError

TAIL_BLOCK = 1 << 12


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "plasticity")


def private_folder(path: Path, allows_group: bool = True) -> None:
    """Make a folder, or close an existing one, so that other users cannot enter it.

    A folder with the setgid bit is one that a team has chosen to share, so its group may stay.
    """
    path.mkdir(parents=True, exist_ok=True)
    status = path.stat()
    is_shared = allows_group and status.st_mode & stat.S_ISGID
    closed = stat.S_IRWXO | (0 if is_shared else stat.S_IRWXG)
    if status.st_mode & closed and status.st_uid == os.getuid():
        # Some shared disks have no modes to set.
        with suppress(PermissionError):
            path.chmod(stat.S_IMODE(status.st_mode) & ~closed)


def write_whole(path: Path, text: str, durable: bool = True) -> None:
    """Replace a file so that readers see the old one or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    partial.replace(path)


def damaged(path: Path, remedy: str) -> PlasticityError:
    return PlasticityError(f"{path} is damaged. {remedy}", "damaged_file")


def parse_json(path: Path, content: bytes, remedy: str) -> dict[str, Any]:
    try:
        return dict(from_json(content))
    except (ValueError, TypeError):
        raise damaged(path, remedy) from None


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    return parse_json(path, path.read_bytes(), remedy)


def digest(named: Iterable[tuple[str, bytes]], start: str = "") -> str:
    """Return one hash for some files' names and contents."""
    total = hashlib.sha256(start.encode())
    for name, content in named:
        total.update(os.fsencode(name) + hashlib.sha256(content).digest())
    return total.hexdigest()


def write_rows(path: Path, rows: Iterable[object]) -> None:
    write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill. It takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    remove_tree(partial)
    partial.mkdir(parents=True)
    yield partial
    remove_tree(path)
    partial.rename(path)


def remove_tree(path: Path) -> None:
    """Remove a folder that an agent wrote, however deep it is and whatever its modes are."""
    if not path.exists():
        return
    pending = [path]
    while pending:
        folder = pending.pop()
        folder.chmod(stat.S_IRWXU)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                # Lifting each folder to the top keeps every path short.
                os.chmod(entry.path, stat.S_IRWXU)  # noqa: PTH101
                pending.append(Path(entry.path).rename(path / uuid.uuid4().hex))
    shutil.rmtree(path)


def append_line(path: Path, line: str, durable: bool = True) -> None:
    """Append a line that survives a kill. If it is `durable`, it also survives a power cut."""
    with path.open("ab") as file:
        file.write(line.encode() + b"\n")
        if durable:
            file.flush()
            os.fsync(file.fileno())


def flush(path: Path) -> None:
    with path.open("ab", buffering=0) as file:
        os.fsync(file.fileno())


def whole_lines(path: Path, offset: int = 0) -> Iterator[bytes]:
    """Yield the lines from `offset` on, without a last one that is unfinished."""
    if not path.exists():
        return
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            yield line


def cut_to(path: Path, size: int) -> None:
    """Drop the half line that a kill or a full disk left, so that the next one starts clean."""
    if path.exists() and path.stat().st_size > size:
        os.truncate(path, size)


def last_line(path: Path) -> bytes:
    """Return the last whole line, or nothing."""
    with path.open("rb", buffering=0) as file:
        start, tail = file.seek(0, os.SEEK_END), b""
        while start and tail.count(b"\n") < 2:
            step = min(start, TAIL_BLOCK + len(tail))
            start = file.seek(start - step)
            tail = file.read(step) + tail
    lines = tail.split(b"\n")
    return lines[-2] if len(lines) > 1 else b""
