"""Commands that choose a version, and hand it over."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.controls import OneRun, Runs, one_lineage, played_checkpoints
from plasticity.cli.output import NoSandbox, StudyFolder, say, show, typed
from plasticity.core.errors import BadInput


def final(
    folder: StudyFolder,
    again: Annotated[
        bool, typer.Option("--again", help="Open the sealed split once more.")
    ] = False,
    run: Runs = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Test the best checkpoint against checkpoint 0, on cases that guided no choice."""
    from plasticity.cli.spending import running_flows
    from plasticity.core.records import Split
    from plasticity.experiments import final_test
    from plasticity.report.text import case_wording
    from plasticity.results import case_results
    from plasticity.runtime.context import open_runtime
    from plasticity.storage.layout import Folder
    from plasticity.storage.manifest import read_manifest
    from plasticity.store.database import reading

    if not read_manifest(Folder(folder)).study.environment.size(Split.FINAL):
        raise BadInput("This study has no sealed split. `plasticity ablate` plays fresh items.")
    run_ids = list(played_checkpoints(folder, run, None))
    with reading(folder) as db:
        best = case_results.best_checkpoint(db, run_ids)
    with open_runtime(folder, None, no_sandbox) as runtime:
        opening = final_test.begin(runtime, *best, again)
        with running_flows(runtime):
            from plasticity.flows.controls import final_flow
            from plasticity.flows.coordination import with_runner

            with_runner(final_flow, runtime)(str(runtime.folder.root), opening)
    with reading(folder) as db:
        show(case_wording.final_test(case_results.final_tests(db)[-1]))
    which = f" --run {opening.run_id}" if len(runtime.study.runs()) > 1 else ""
    say(
        f"To get its files: plasticity export {typed(folder)} --checkpoint"
        f" {opening.checkpoint}{which} --to FOLDER"
    )


def export(
    folder: StudyFolder,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="Where your agent keeps its files.")],
    checkpoint: Annotated[int | None, typer.Option(min=0, help="Default: the last.")] = None,
    run: OneRun = None,
    pruned: Annotated[
        bool, typer.Option("--pruned", help="What its audit proposes to keep.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the diff.")] = False,
) -> None:
    """Show a checkpoint's diff, and write its inventory. An earlier one is the rollback."""
    from plasticity.experiments import export as shipping
    from plasticity.experiments import final_test
    from plasticity.storage.layout import Folder

    run_id, checkpoint = one_lineage(folder, run, checkpoint)
    source = (Folder(folder).pruned if pruned else Folder(folder).inventory)(run_id, checkpoint)
    if not source.exists():
        raise BadInput(
            f"Checkpoint {checkpoint} has not been {'audited' if pruned else 'reached'}."
        )
    pending = shipping.prepare(Folder(folder), source, to)
    show(pending.diff() or "No file changes.")
    if not dry_run:
        pending.write()
        say(f"{to} now holds checkpoint {checkpoint} of {run_id}{', pruned' * pruned}.")
    for chosen in final_test.openings(Folder(folder))[-1:]:
        if (chosen.run_id, chosen.checkpoint) != (run_id, checkpoint):
            say(f"Notice: the final test was of checkpoint {chosen.checkpoint} of {chosen.run_id}.")
