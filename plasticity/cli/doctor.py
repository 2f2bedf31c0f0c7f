from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.output import show
from plasticity.core.errors import PlasticityError


def doctor(
    study: Annotated[Path | None, typer.Argument(help="Check just what this study needs.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Test that the study's workers can share this folder."),
    ] = None,
    call: Annotated[
        bool,
        typer.Option("--call", help="Try each condition's model. It costs up to $0.50 a model."),
    ] = False,
) -> None:
    """Check the sandbox, game programs and keys, and say how to fix each."""
    from plasticity.api import doctor as api

    is_blocked = False
    for found in api.doctor(study, out, call):
        show(f"{found.status:9}{found.subject}" + (f": {found.detail}" if found.detail else ""))
        is_blocked |= found.blocks
    if is_blocked:
        raise PlasticityError("Fix what is missing, and run this again.")
