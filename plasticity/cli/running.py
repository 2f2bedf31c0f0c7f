"""Commands that run a study, or the server that shows it."""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli import reading
from plasticity.cli.output import NoSandbox, StudyFile, say, show, typed
from plasticity.core.errors import BadInput

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]


def run(
    study: StudyFile,
    out: Out,
    no_sandbox: NoSandbox = False,
    allow_new_version: Annotated[
        bool,
        typer.Option("--allow-new-version", help="Resume although the outside agent has changed."),
    ] = False,
) -> None:
    """Start a study, or resume it."""
    run_study(study, out, no_sandbox, allow_new_version)
    say(f"These scores are noisy. For the verdict, run: plasticity report {typed(out)}")


def run_study(
    study: Path, out: Path, no_sandbox: bool = False, allow_new_version: bool = False
) -> None:
    from plasticity.cli.spending import spending
    from plasticity.config.loader import load_study

    with spending(
        out, load_study(study), no_sandbox, allow_new_version=allow_new_version
    ) as runtime:
        from plasticity.flows.study import study_flow

        say(f"Lineages: {', '.join(runtime.study.runs())}.")
        study_flow(str(study.resolve()), str(runtime.folder.root), no_sandbox)
    reading.status(out)


def ui(
    stop: Annotated[bool, typer.Option("--stop", help="End the local server.")] = False,
) -> None:
    """Open the Prefect UI, with the history of every run."""
    from plasticity.flows import server

    if stop:
        show("The Prefect server has stopped." if server.stop() else "No local server is running.")
        return
    address = server.connect(server.launch())
    show(f"Prefect UI: {address}")
    if sys.stdout.isatty():
        webbrowser.open(address)


def serve(
    study: StudyFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: results/ and the study's name.")
    ] = None,
    cron: Annotated[
        str | None, typer.Option(help='When to continue the study, such as "*/30 * * * *".')
    ] = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Offer the study as a Prefect deployment, to be run, scheduled and retried from the UI."""
    from plasticity.config.loader import load_study
    from plasticity.flows import server
    from plasticity.runtime.preflight import preflight
    from plasticity.storage.layout import Folder

    settings = load_study(study)
    folder = Folder((out or Path("results") / settings.slug).resolve())
    preflight(settings, folder, no_sandbox)
    address = server.connect(server.launch())
    server.silence_logs()
    from plasticity.flows import deployments

    try:
        deployment = deployments.for_study(settings, study.resolve(), folder.root, cron, no_sandbox)
    except ValueError:
        raise BadInput(f'--cron {cron!r} is not a schedule. Every hour is "0 * * * *".') from None
    say(f"Serving study/{settings.slug} into {folder.root}. Ctrl-C ends this.")
    say(f"Run it from {address}/deployments")
    deployments.serve(deployment)
