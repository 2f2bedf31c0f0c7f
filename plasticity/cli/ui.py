import sys
import webbrowser
from typing import Annotated

import typer

from plasticity.cli.output import show
from plasticity.util.console import say


def ui(
    stop: Annotated[bool, typer.Option("--stop", help="Stop the local Prefect server.")] = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune",
            help=(
                "Stop the local server and delete its history of runs. Results folders are"
                " not changed."
            ),
        ),
    ] = False,
) -> None:
    """Sign in to the Prefect UI, which shows every run, or stop it.

    Example:
      plasticity ui
      plasticity ui --stop
    """
    from plasticity.api import prefect_ui

    if prune:
        return show(
            "The local server's history is deleted, which frees"
            f" {prefect_ui.prune() / 1e6:,.0f} MB."
        )
    if stop:
        show(
            "The Prefect server has stopped."
            if prefect_ui.stop()
            else "No local server is running."
        )
        return
    started = prefect_ui.start()
    show(f"Prefect UI: {started.address}")
    if started.sign_in_link:
        say(f"To sign in, open this link within ten minutes. It works once: {started.sign_in_link}")
    if sys.stdout.isatty():
        webbrowser.open(started.sign_in_page or started.address)
