from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from plasticity.api.terminal import TERMINAL
from plasticity.cli.arguments import AsJson, NoSandbox, Out, StudyFile
from plasticity.cli.output import show, show_json, show_tables
from plasticity.core.errors import BadInput
from plasticity.runtime.options import RunOptions
from plasticity.util.console import say

FAILED_CHECK = 4
FORMS = (
    'a file, a folder, "none" for no files, git:REF for a commit\'s files, DIR@N for'
    " checkpoint N of a results folder, or the name of a condition"
)


class FailOn(StrEnum):
    WORSE = "worse"
    NOT_BETTER = "not-better"

    def matches(self, verdict: str) -> bool:
        return verdict == "worse" if self is FailOn.WORSE else verdict != "better"


def compare(
    study: StudyFile,
    a: Annotated[str, typer.Argument(metavar="A", help=f"The baseline. It can be {FORMS}.")],
    out: Out,
    b: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="B [C ...]", help="The versions to test, written in the same way as A."
        ),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(
            metavar="CONDITION,...",
            help="Play each version under each of these conditions, such as several models.",
        ),
    ] = None,
    confidence: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT", help="The intervals' confidence, from 80 to 99. Default: 90."
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Use no reply that an earlier comparison has stored.")
    ] = False,
    show_blind: Annotated[
        bool,
        typer.Option(
            "--show-blind",
            help="Quote the blind cases too. Later versions can then no longer be tested on them.",
        ),
    ] = False,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS",
            help=(
                "The largest difference that is too small to matter. It decides the verdict"
                ' "equivalent". Default: 5, or 15 for games.'
            ),
        ),
    ] = None,
    max_pairs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=10_000,
            metavar="N",
            help=(
                "The largest number of items that each side plays. Default: 128 games, or 300"
                " cases or tasks, or an eighth of a larger file up to 1,000."
            ),
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help=(
                "Print the estimated cost and the smallest detectable difference, and spend"
                " nothing."
            ),
        ),
    ] = False,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(
            help="Exit with status 4 if the leading candidate is worse, or unless it is better."
        ),
    ] = None,
    as_json: AsJson = False,
    markdown: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also write a summary to this file, for a comment on a pull request.",
        ),
    ] = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Test whether a new version is better than version A.

    All versions play the same items, and the test stops once the answer is clear. The study file
    gives the items, the model and the budget. Nothing is trained.

    Example:
      plasticity compare study.toml old.md new.md --out results/ab
      plasticity compare study.toml old.md short.md long.md --across small,large --out results/all
    """
    from plasticity.api import compare as api
    from plasticity.report.text import compare_wording

    if markdown and markdown.is_dir():
        raise BadInput(f"--markdown takes the name of a file, and {markdown} is a folder.")
    if markdown and markdown.is_file() and not dry_run:
        # If this command is refused, a job must not post the last one's verdict.
        markdown.write_text("### Plasticity: no result\n\nThe comparison did not finish.\n")
    conditions = [name.strip() for name in (across or "").split(",") if name.strip()]
    request = api.CompareRequest(
        a, b or [], margin, max_pairs, conditions, confidence, fresh, show_blind
    )
    options = RunOptions(no_sandbox)
    if dry_run:
        estimate = api.estimate(study, request, options, TERMINAL)
        return show_json(estimate) if as_json else None
    result = api.compare(study, out, request, options, TERMINAL)

    if as_json:
        show_json(result)
    else:
        show(str(result))
        show_tables(result.tables())
        if not result.identical:
            say(f"Items and transcripts are in {out / 'report.html'}")
    if markdown:
        markdown.parent.mkdir(parents=True, exist_ok=True)
        markdown.write_text(
            compare_wording.markdown(
                result, result.opening_lines(), result.closing_lines(), result.tables()
            ),
            encoding="utf-8",
        )
    # A check that could not score either side has checked nothing.
    if fail_on and (fail_on.matches(result.verdict) or result.nothing_scored):
        raise typer.Exit(FAILED_CHECK)
