"""Read tasks in Harbor's layout, and the repository that they start from."""

import os
import re
import shlex
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field, ValidationError

from plasticity.core.errors import BadInput
from plasticity.core.terms import Split
from plasticity.util.files import digest as digest_of

MAX_TASKS = 10_000
MAX_FILES, MAX_BYTES = 10_000, 200 * 1024**2
SKIPPED = (".git", "__pycache__", ".DS_Store")
# The inventory stands in for these. Left in the repository, they would load in every arm.
AGENT_FILES = re.compile(
    r"(claude|claude\.local|agents|agents\.override)\.md|\.mcp\.json|\.(claude|agents|codex)/.*",
    re.IGNORECASE,
)
NO_CONTAINER = (
    "No container is built. Put the starting files in environment/, and name the folders of "
    "installed tools in sandbox_folders."
)

Files = dict[str, Path]


class Metadata(BaseModel):
    category: str = ""
    split: Split | None = None


class Verifier(BaseModel):
    timeout_sec: float = Field(600, gt=0, le=86_400)


class Config(BaseModel):
    metadata: Metadata = Metadata()
    verifier: Verifier = Verifier()
    steps: list[object] = []


@dataclass(frozen=True)
class Task:
    folder: Path
    instruction: str
    config: Config
    files: Files
    digest: str


def tasks(root: Path) -> dict[str, Task]:
    if not root.is_dir():
        raise BadInput(f"environment.folder names {root}, which is not a folder.")
    folders = sorted(path for path in root.iterdir() if path.is_dir() and path.name[0] not in "._")
    if not folders or (root / "instruction.md").exists() or len(folders) > MAX_TASKS:
        raise BadInput(
            f"{root} should hold one folder for each task, up to {MAX_TASKS:,}, with instruction.md"
            " and tests/test.sh in it."
        )
    return {folder.name: task(folder) for folder in folders}


def task(folder: Path) -> Task:
    try:
        settings = folder / "task.toml"
        config = Config.model_validate(tomllib.loads(text(settings)) if settings.exists() else {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{settings} is not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{settings}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    if config.steps:
        raise BadInput(f"{folder} has several steps, which is not supported. Make each a task.")
    if not (instruction := text(folder / "instruction.md").strip()):
        raise BadInput(f"{folder / 'instruction.md'} is empty.")
    if "\r" in text(folder / "tests" / "test.sh"):
        raise BadInput(f"{folder / 'tests' / 'test.sh'} has Windows line ends. Save it with LF.")
    files = starting_files(folder / "environment")
    held = {**files, **{f"/tests/{name}": path for name, path in walk(folder / "tests").items()}}
    return Task(folder, instruction, config, files, digest(held))


def text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Every task needs one.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def starting_files(folder: Path) -> Files:
    """All of the folder, or what its Dockerfile copies to /app."""
    present = walk(folder)
    if any(re.fullmatch(r"(docker-)?compose\.ya?ml", name) for name in present):
        raise BadInput(f"{folder} needs several containers. {NO_CONTAINER}")
    if "Dockerfile" not in present:
        return present
    files: Files = {}
    for line in text(folder / "Dockerfile").replace("\\\n", " ").splitlines():
        word, _, rest = line.strip().partition(" ")
        if not word or word[0] == "#" or word.upper() in ("FROM", "LABEL", "CMD"):
            continue
        if word.upper() == "WORKDIR" and rest.strip().rstrip("/") == "/app":
            continue
        if word.upper() != "COPY" or not (copied := copied_by(rest, present)):
            raise BadInput(f"{folder / 'Dockerfile'} has `{line.strip()[:80]}`. {NO_CONTAINER}")
        files |= copied
    return files


def copied_by(arguments: str, present: Files) -> Files:
    """Nothing, unless it is a plain copy of files that are there into /app."""
    try:
        *sources, target = shlex.split(arguments)
        inside = PurePosixPath(os.path.normpath(PurePosixPath("/app", target))).relative_to("/app")
    except ValueError:
        return {}
    files: Files = {}
    for source in map(PurePosixPath, sources):
        if str(source) in present:
            into_folder = target.endswith("/") or not inside.name
            files[str(inside / source.name if into_folder else inside)] = present[str(source)]
        elif below := [name for name in present if PurePosixPath(name).is_relative_to(source)]:
            files |= {str(inside / PurePosixPath(n).relative_to(source)): present[n] for n in below}
        else:
            return {}
    return files


def repository(root: Path, tasks_folder: Path) -> Files:
    """What git tracks there, if it is a checkout. The tasks themselves are left out."""
    if not root.is_dir():
        raise BadInput(f"environment.repository names {root}, which is not a folder.")
    if (root / ".git").exists():
        try:
            listed = subprocess.run(
                ["git", "ls-files", "-z"], cwd=root, capture_output=True, check=True
            )
        except (OSError, subprocess.CalledProcessError):
            raise BadInput(f"`git ls-files` fails in {root}. Run it there to see why.") from None
        if not listed.stdout:
            raise BadInput(
                f"git tracks no files in {root}. Run `git add` on those that tasks need."
            )
        found = {name: root / name for name in os.fsdecode(listed.stdout).split("\0")}
    else:
        found = walk(root)
    kept = {
        name: path
        for name, path in found.items()
        if path.is_file()
        and not AGENT_FILES.fullmatch(name)
        and not path.resolve().is_relative_to(tasks_folder)
    }
    return within_limits(kept, root)


def walk(root: Path) -> Files:
    found: Files = {}
    for parent, folders, names in os.walk(root):
        # A study's own folder holds held-out work.
        folders[:] = sorted(
            n
            for n in folders
            if n not in SKIPPED and not Path(parent, n, ".coordinator.lock").exists()
        )
        paths = filter(Path.is_file, (Path(parent, name) for name in names if name not in SKIPPED))
        found |= {path.relative_to(root).as_posix(): path for path in sorted(paths)}
        if len(found) > MAX_FILES:
            break
    return within_limits(found, root)


def within_limits(files: Files, root: Path) -> Files:
    if len(files) > MAX_FILES or sum(path.stat().st_size for path in files.values()) > MAX_BYTES:
        raise BadInput(f"{root} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MB.")
    return files


def digest(files: Files) -> str:
    return digest_of((name, path.read_bytes()) for name, path in sorted(files.items()))
