"""Read files as they were at a commit, without touching the working tree."""

import os
import tempfile
from pathlib import Path

from plasticity import inventory
from plasticity.config.loader import Table
from plasticity.config.source import read_table
from plasticity.core.errors import BadInput
from plasticity.util import files, git

EXECUTABLE = b"100755"


def home_of(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.is_dir())


def commit_at(home: Path, ref: str) -> str:
    try:
        found = git.run(home, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except BadInput as error:
        if error.code != "git_failed":
            raise
        said = str(error).partition(f"{home}: ")[2]
        reason = "there is no such commit" if "single revision" in said else said
        raise BadInput(
            f"git:{ref} cannot be read in {home}: {reason}. Check its name. In CI, check that the"
            " commit has been fetched."
        ) from None
    return found.decode().strip()


def copy_at_commit(path: Path, ref: str, target: Path) -> None:
    """Copy a file or folder. Nothing is written if the commit does not have it."""
    home = home_of(path)
    commit, inside = commit_at(home, ref), path.relative_to(home)
    entries = git.run(home, "ls-tree", "-rz", commit, "--", str(inside)).split(b"\0")[:-1]
    if len(entries) > inventory.MAX_FILES:
        raise BadInput(f"At {ref}, {path} holds more than {inventory.MAX_FILES} files.")
    top = git.run(home, "rev-parse", "--show-prefix").rstrip(b"\n")
    for details, _, name in (entry.partition(b"\t") for entry in entries):
        # A link, such as from CLAUDE.md to AGENTS.md, is followed within the same commit.
        wanted = b"%b:%b%b\n" % (commit.encode(), top, name)
        found = git.run(home, "cat-file", "--batch", "--follow-symlinks", given=wanted)
        head, _, content = found.partition(b"\n")
        if b" blob " in head:
            place = target / Path(os.fsdecode(name)).relative_to(inside)
            inventory.write(place.parent, place.name, content[:-1], details.startswith(EXECUTABLE))


def study_at_commit(study_file: str | None, ref: str) -> Table | None:
    """Return that commit's study file. Return None if git does not keep the study file at all."""
    if not study_file or not is_tracked(path := Path(study_file)):
        return None
    with tempfile.TemporaryDirectory() as temporary:
        copy_at_commit(path, ref, copy := Path(temporary, path.name))
        if not copy.is_file():
            raise BadInput(
                f"The commit {ref} has no {path.name} in that place, so nothing says what its agent"
                f" was. To test one of its files, save that with `git show {ref}:FILE > old.md`,"
                " and name old.md as the variant.",
                "no_study_at_commit",
            )
        try:
            return read_table(copy)
        except BadInput as error:
            raise BadInput(f"At {ref}, {str(error).removeprefix(f'{temporary}/')}") from None


def is_tracked(path: Path) -> bool:
    try:
        return bool(git.run(path.parent, "ls-files", "--", path.name))
    except BadInput:
        return False


def code_at_commit(path: Path, ref: str) -> Path:
    """Return where an agent's file or folder is in a checkout of the commit.

    An agent may need files that git does not keep, such as its packages, so those are linked.
    """
    home = home_of(path)
    commit = commit_at(home, ref)
    top = Path(os.fsdecode(git.run(home, "rev-parse", "--show-toplevel").rstrip(b"\n")))
    if not path.is_relative_to(top):
        return path
    folder = path if path.is_dir() else home
    if path.exists() and not git.run(folder, "diff", "--name-only", commit, "--", "."):
        return path
    copy = files.cache_folder() / "commits" / files.digest([], f"{top} {commit}")[:24]
    if not copy.exists():
        files.private_folder(copy.parent)
        with files.new_folder(copy) as root, tempfile.TemporaryDirectory() as temporary:
            index = {"GIT_INDEX_FILE": f"{temporary}/index"}
            git.run(top, "read-tree", commit, variables=index)
            git.run(top, "checkout-index", "--all", f"--prefix={root}/", variables=index)
    for name in git.run(top, "ls-files", "-z", "--others", "--directory").split(b"\0")[:-1]:
        link = copy / os.fsdecode(name)
        if link.parent.is_dir() and not os.path.lexists(link) and link.name != inventory.IGNORED:
            link.symlink_to(top / os.fsdecode(name))
    return copy / path.relative_to(top)
