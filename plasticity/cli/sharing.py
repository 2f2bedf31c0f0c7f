"""To and from the Hugging Face Hub."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.output import say, show, typed
from plasticity.core.errors import BadInput

if TYPE_CHECKING:
    from plasticity.datasets.privacy import Consent


def publish(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="One study or several.")],
    repo: Annotated[str, typer.Argument(metavar="REPO", help="The dataset, as OWNER/NAME.")],
    dry_run: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write the files here, and upload nothing."),
    ] = None,
    public: Annotated[bool, typer.Option("--public", help="Make a new repository public.")] = False,
    redact: Annotated[bool, typer.Option("--redact", help="Replace what looks private.")] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="Publish this kind: key, token or email."),
    ] = None,
    include_cases: Annotated[
        bool, typer.Option("--include-cases", help="Publish a study of your own cases, with them.")
    ] = False,
) -> None:
    """Publish tables, traces and a card to the Hub. A new repository is private."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from plasticity.datasets import hub, privacy
    from plasticity.flows import server
    from plasticity.storage.layout import Folder

    if Folder(Path(repo)).manifest_file.exists():
        raise BadInput(f"{repo} is a study. After the studies, name the dataset as OWNER/NAME.")
    hub.check_repo(repo)
    if not set(allow or []) <= privacy.PATTERNS.keys():
        raise BadInput(f"--allow takes one of: {', '.join(privacy.PATTERNS)}.")
    for folder in folders:
        Folder(folder).raw_manifest()
    consent = privacy.Consent(redact, allow or [], include_cases)
    if dry_run:
        write_locally(folders, repo, consent, dry_run)
        return
    hub.check_token()
    say(server.notice(server.launch()))
    server.silence_logs()
    from plasticity.flows.publish import publish_flow

    sent = publish_flow(
        [str(folder.resolve()) for folder in folders], repo, public, redact, allow, include_cases
    )
    show(f"{repo} is up to date. Files sent: {sent}.")


def write_locally(folders: list[Path], repo: str, consent: "Consent", target: Path) -> None:
    """An earlier dry run is replaced. Any other file is left alone."""
    import json

    from plasticity.datasets.export import MANIFEST, exported, files_in

    earlier = (
        json.loads((target / MANIFEST).read_bytes())["files"]
        if (target / MANIFEST).exists()
        else []
    )
    if target.is_file() or not files_in(target) <= set(earlier):
        raise BadInput(f"{target} holds other files. Give --dry-run a new folder.")
    with exported(folders, repo, consent) as root:
        for path in files_in(target):
            (target / path).unlink()
        shutil.copytree(root, target, copy_function=shutil.move, dirs_exist_ok=True)
    show(f"{target} holds the {len(files_in(target))} files that would be uploaded to {repo}.")


def import_(
    source: Annotated[str, typer.Argument(help="A Hub dataset's OWNER/NAME, or a local folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
) -> None:
    """Read a published dataset, so that sql and report work on it."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from plasticity.datasets.importing import import_dataset

    import_dataset(source, out)
    say(f"Imported. For the verdicts, run: plasticity report {typed(out)}")
