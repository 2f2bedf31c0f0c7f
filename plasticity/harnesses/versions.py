"""Find which version of an outside agent is installed. A study's results hold for one version."""

import hashlib
import inspect
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from plasticity import inventory
from plasticity.config.harness import HarnessSettings
from plasticity.config.variables import with_variables
from plasticity.core.errors import BadInput
from plasticity.core.helper_modules import code_of
from plasticity.core.user_code import file_of, name_in
from plasticity.harnesses.session import HARNESSES
from plasticity.sandbox.backends import Mount, SandboxPolicy, refuse_without_bubblewrap
from plasticity.util import files, fingerprints

MAX_FOLDER_BYTES = 2 * 1024**3


def version(harness: HarnessSettings, policy: SandboxPolicy, in_container: bool = False) -> str:
    if harness.is_trusted:
        return own_agent_version(harness)
    if not in_container:
        refuse_without_bubblewrap(f'harness.kind = "{harness.kind}"')
    program = HARNESSES[harness.kind]
    place = program.locate(harness)
    # A Mac cannot start the Linux program that it gives to its containers.
    if not program.VERSION or place is None or in_container:
        return f"sha256:{digest(place)}"
    policy, mounts = replace(policy, for_programs=True), [Mount("AGENT", place)]
    command = policy.command(mounts, "/", program.VERSION)
    done = subprocess.run(command, env=policy.variables(mounts), capture_output=True, timeout=120)
    if done.returncode or not done.stdout.strip():
        said = done.stderr.decode(errors="replace").strip()[-300:]
        raise BadInput(f"{place} does not start in the sandbox ({said}). Install it again.")
    return done.stdout.decode(errors="replace").strip().splitlines()[-1]


def own_agent_version(harness: HarnessSettings) -> str:
    """Hash the function's own text, and after a + all that it uses. A service has no version."""
    if not harness.function:
        with_variables(harness.headers)
        return "unknown"
    function, code = harness.agent_function(), b""
    with suppress(ValueError):
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            name = name_in(harness.function)
            raise BadInput(f"The agent {name} must take one argument: def {name}(task).") from None
    path, uses = file_of(harness.function), fingerprint(harness.function, function)
    with suppress(OSError, TypeError):
        code = path.read_bytes() if path else inspect.getsource(function).encode()
    return f"sha256:{files.digest([(name_in(harness.function), code)])[:12]}+{uses}"


def fingerprint(reference: str, loaded: object) -> str:
    """Hash a user's file with its helper modules, or else the object that came from Python."""
    path = file_of(reference)
    return files.digest(code_of(path))[:12] if path else fingerprints.of(loaded)


def digest(folder: Path | None) -> str:
    """Hash the agent's files, which stand in for a version number."""
    if folder and folder.is_file():
        with folder.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    paths = inventory.plain_files(folder) if folder else {}
    if sum(status.st_size for status in paths.values()) > MAX_FOLDER_BYTES:
        raise BadInput(
            f"harness.folder holds over {MAX_FOLDER_BYTES >> 30} GB. Name a smaller one."
        )
    code = ((p, (folder / p).read_bytes()) for p in paths if folder and not p.startswith(".git/"))
    return files.digest(code)[:12]
