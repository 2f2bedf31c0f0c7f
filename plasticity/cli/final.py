from typing import Annotated

import typer

from plasticity.cli.arguments import NoSandbox, Runs, StudyFolder
from plasticity.cli.output import say, show, typed
from plasticity.cli.terminal import TERMINAL
from plasticity.runtime.options import RunOptions


def final(
    folder: StudyFolder,
    again: Annotated[
        bool, typer.Option("--again", help="Open the sealed split once more.")
    ] = False,
    run: Runs = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Test the best checkpoint against checkpoint 0, on cases that guided no choice."""
    from plasticity.api import experiments as api
    from plasticity.report.text import case_wording

    show(
        case_wording.final_test(
            test := api.final(folder, run, again, RunOptions(no_sandbox), TERMINAL)
        )
    )
    which = f"--checkpoint {test.checkpoint} --run {test.run_id}"
    say(f"To get its files: plasticity export {typed(folder)} {which} --to FOLDER")
