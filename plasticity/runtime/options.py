"""How a command runs, as opposed to what its study says."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunOptions:
    # Let a model's code run unconfined on a machine that has no sandbox.
    no_sandbox: bool = False
    # False for commands that only call a model, and so need no sandbox.
    runs_code: bool = True
    # Nothing will be played, so a new folder's tasks need not be tried first.
    only_estimates: bool = False
    # Resume although the external agent's version has changed.
    allow_new_version: bool = False
    # A comparison trains nothing, so its items need not divide into splits.
    compares: bool = False
    show_blind: bool = False
    # False runs the same steps in this process, with no server.
    use_prefect: bool = True
    # Called from the user's own program, and not from the command line.
    from_python: bool = False


DEFAULT_OPTIONS = RunOptions()
