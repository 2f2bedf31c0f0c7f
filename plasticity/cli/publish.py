from pathlib import Path
from typing import Annotated

import typer

from plasticity.api.terminal import TERMINAL
from plasticity.cli.arguments import StudyFolders
from plasticity.cli.output import show


def publish(
    folders: StudyFolders,
    repo: Annotated[
        str, typer.Argument(metavar="REPO", help="The dataset on the Hub, as OWNER/NAME.")
    ],
    dry_run: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write the files to this folder, and upload nothing."),
    ] = None,
    public: Annotated[
        bool,
        typer.Option(
            "--public",
            help="Make a new dataset public, or allow uploading to one that is public already.",
        ),
    ] = False,
    redact: Annotated[
        bool,
        typer.Option(
            "--redact",
            help="Replace text that looks like a key, token or email address, instead of stopping.",
        ),
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help=(
                "Publish this kind of private-looking text as it is: key, token or email. You can"
                " repeat this option."
            ),
        ),
    ] = None,
    include_cases: Annotated[
        bool,
        typer.Option(
            "--include-cases",
            help="Allow publishing a study of your own cases or tasks, including their text.",
        ),
    ] = False,
) -> None:
    """Upload results to the Hugging Face Hub.

    The dataset has tables, transcripts and a card. A new one is private. Set HF_TOKEN first.

    Example:
      plasticity publish results/hex OWNER/NAME --dry-run preview
    """
    from plasticity.api import sharing as api
    from plasticity.datasets.privacy import Consent

    consent = Consent(redact, allow or [], include_cases)
    if dry_run:
        count = api.preview(folders, repo, consent, dry_run)
        show(f"{dry_run} holds the {count} files that would be uploaded to {repo}.")
    else:
        show(api.publish(folders, repo, public, consent, TERMINAL).described(repo))
