"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's TOML file.")]
StudyFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
StudyFolders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="One study or several.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
LastCheckpoint = Annotated[
    int | None, typer.Option(min=0, help="The checkpoint to use. Default: the last.")
]
NoSandbox = Annotated[
    bool,
    typer.Option("--no-sandbox", help="If there is no sandbox, run a model's code unconfined."),
]
Runs = Annotated[
    list[str] | None,
    typer.Option("--run", metavar="RUN_ID", help="A lineage to use. Default: all."),
]
OneRun = Annotated[
    str | None,
    typer.Option(
        "--run", metavar="RUN_ID", help="The lineage to use. Required if there are several."
    ),
]
