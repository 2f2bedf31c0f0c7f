"""Load a class or function that the user names as "file.py:name". It runs with their rights."""

import hashlib
import importlib.util
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

import psutil

from plasticity.core.errors import BadInput, PlasticityError
from plasticity.core.helper_modules import helpers_of

# This stands in place of the file, for an object that was passed in from Python.
GIVEN = "<python>"
OURS = str(Path(__file__).parents[1])
_loading = threading.RLock()
# For each folder with a loaded file, its modules that the user's program had imported by itself.
_folders: dict[Path, set[str]] = {}
_added_to_path: list[str] = []
_edits: dict[Path, float] = {}


def file_of(reference: str) -> Path | None:
    """Return the file, if the reference has the form "file.py:name"."""
    path = reference.rpartition(":")[0]
    return Path(path) if path and path != GIVEN else None


def name_in(reference: str) -> str:
    return reference.rpartition(":")[2]


def reference_to(given: object) -> str:
    return f"{GIVEN}:{getattr(given, '__name__', type(given).__name__)}"


def forget_loaded_files() -> None:
    """Have each file read again, because a notebook's user may have edited it since."""
    with _loading:
        module_in.cache_clear()
        for folder, imported_before in _folders.items():
            for name in modules_in(folder) - imported_before:
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in _added_to_path]
        _folders.clear()
        _added_to_path.clear()


def modules_in(folder: Path) -> set[str]:
    """Name the loaded modules that were found through that folder. A .venv in it does not count."""
    found = set()
    for name, module in list(sys.modules.items()):
        top = str(folder / name.partition(".")[0])
        known = getattr(module, "__dict__", {})
        place = known.get("__file__") or "".join(getattr(known.get("__path__"), "_path", [])[:1])
        if (place in (top, f"{top}.py") or str(place).startswith(f"{top}/")) and top != OURS:
            found.add(name)
    return found


def make_helpers_current(path: Path) -> None:
    """See to it that the file imports its own neighbours, as they are now."""
    folder, helpers = path.parent, helpers_of(path)
    is_first_file, ours = folder not in _folders, modules_in(folder)
    stale = {name for other in _folders.keys() - {folder} for name in modules_in(other)}
    stale &= helpers.keys()
    # The user's program may have imported one itself, and they may have edited it since.
    began = psutil.Process().create_time()
    edits = {each: each.stat().st_mtime for each in helpers.values()}
    if is_first_file and any(at > began and _edits.get(each) != at for each, at in edits.items()):
        stale |= ours & helpers.keys()
    _edits.update(edits)
    for name in stale:
        del sys.modules[name]
    _folders.setdefault(folder, ours - stale)
    for helper in helpers.values():
        # Python trusts its compiled copy if an edit kept the size and came within a second.
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(helper))).unlink()
    # Installed packages come first, and then this folder before those of other files.
    if str(folder) in _added_to_path or str(folder) not in sys.path:
        _added_to_path.append(str(folder))
        others = [entry for entry in sys.path if entry not in _added_to_path]
        sys.path[:] = [*others, *dict.fromkeys(reversed(_added_to_path))]
    importlib.invalidate_caches()


def load(reference: str, role: str) -> object:
    """Return what the reference names. `role` is its name in messages, such as "learner"."""
    name = name_in(reference)
    if not (path := file_of(reference)):
        raise BadInput(
            f"The {role} {name} was passed in from Python, so only a Python call that passes it"
            f' again can use it. For the command line, name it in the study as "file.py:{name}".',
            "given_from_python",
        )
    if not path.is_file():
        raise BadInput(f"The {role}'s file {path} does not exist.")
    with _loading, blaming(reference, role):
        module = module_in(path)
    if not hasattr(module, name):
        raise BadInput(f"{path} does not define the {role} {name}.")
    return getattr(module, name)


@cache
def module_in(path: Path) -> ModuleType:
    name = f"plasticity_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = ModuleType(name)
    module.__file__, sys.modules[name] = str(path), module
    # The file may import its neighbours, as it could if it were run as a script.
    make_helpers_current(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def described(error: BaseException, path: Path | None) -> str:
    """Say where the error was raised: at the last line in that file, or else the last of all."""
    frames = traceback.extract_tb(error.__traceback__)
    last = ([frame for frame in frames if frame.filename == str(path)] or frames)[-1]
    return f"{last.filename}, line {last.lineno}: {type(error).__name__}: {error}"


@contextmanager
def blaming(reference: str, role: str = "learner") -> Iterator[None]:
    """Turn an error in the user's code into a message that names its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, PlasticityError) or ":" not in reference:
            raise
        place = described(error, file_of(reference))
        raise BadInput(f"The {role} failed in {place}", f"{role}_failed") from error
