"""Read files as they were at a commit, without touching the working tree."""

import os
import subprocess
from pathlib import Path

from plasticity import inventory
from plasticity.core.errors import BadInput

EXECUTABLE = b"100755"


def copy_at_commit(path: Path, ref: str, target: Path) -> None:
    """Copy a file or folder. Nothing is written if the commit does not have it."""
    home = next(parent for parent in path.parents if parent.is_dir())

    def git(*arguments: str, given: bytes = b"") -> bytes:
        try:
            command = ["git", "--literal-pathspecs", "-C", str(home), *arguments]
            return subprocess.run(command, input=given, capture_output=True, check=True).stdout
        except FileNotFoundError:
            raise BadInput(
                f"git:{ref} needs git. Install it with: sudo apt-get install git"
            ) from None
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            reason = "there is no such commit" if "single revision" in said else said
            raise BadInput(
                f"git:{ref} cannot be read in {home}: {reason}. Check its name. In CI, check that"
                " the commit has been fetched."
            ) from None

    commit = git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
    inside = path.relative_to(home)
    entries = git("ls-tree", "-rz", commit.decode(), "--", str(inside)).split(b"\0")[:-1]
    if len(entries) > inventory.MAX_FILES:
        raise BadInput(f"At {ref}, {path} holds more than {inventory.MAX_FILES} files.")
    top = git("rev-parse", "--show-prefix").rstrip(b"\n")
    for details, _, name in (entry.partition(b"\t") for entry in entries):
        # A link, such as from CLAUDE.md to AGENTS.md, is followed within the same commit.
        found = git(
            "cat-file", "--batch", "--follow-symlinks", given=b"%b:%b%b\n" % (commit, top, name)
        )
        head, _, content = found.partition(b"\n")
        if b" blob " in head:
            place = target / Path(os.fsdecode(name)).relative_to(inside)
            inventory.write(place.parent, place.name, content[:-1], details.startswith(EXECUTABLE))
