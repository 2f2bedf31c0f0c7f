"""Commands that ask what an inventory's rules are doing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.controls import OneRun, Runs, one_lineage, played_checkpoints
from plasticity.cli.output import (
    AsJson,
    NoSandbox,
    StudyFolder,
    say,
    show,
    show_json,
    show_table,
    typed,
)
from plasticity.core.errors import BadInput
from plasticity.report.text.wording import counted, dollars

if TYPE_CHECKING:
    from plasticity.config.settings import Study
    from plasticity.experiments.audit import Audit
    from plasticity.runtime.context import Runtime

USUAL_ITEMS = 200


def diagnose(
    folder: StudyFolder,
    judge: Annotated[
        bool, typer.Option("--judge", help="Pay a model to say which rules cover what.")
    ] = False,
    checkpoint: Annotated[
        int | None, typer.Option(min=0, help="Default: all, and for the judge the last.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Have the judge read every checkpoint.")
    ] = False,
    run: Runs = None,
    as_json: AsJson = False,
) -> None:
    """Find the failures, and whether a rule was absent, unused, or used in vain."""
    from plasticity.report.text import rule_wording
    from plasticity.results import diagnosis as stalls
    from plasticity.store.database import reading

    chosen = played_checkpoints(folder, run, checkpoint)
    read_the_record(folder, chosen)
    if judge:
        from plasticity.cli.spending import spending

        with spending(folder, None, no_sandbox=False, runs_code=False) as runtime:
            from plasticity.flows.coordination import with_runner
            from plasticity.flows.diagnosis import diagnose_flow

            judged = {run_id: played if every else played[-1:] for run_id, played in chosen.items()}
            with_runner(diagnose_flow, runtime)(str(runtime.folder.root), judged)
    with reading(folder) as db:
        found = [each for each in stalls.diagnoses(db) if each.run_id in chosen]
    if as_json:
        show_json(list(map(asdict, found)))
        return
    for diagnosis in found:
        title, header, body = rule_wording.reuse_table(diagnosis)
        show(title)
        show_table(header, body)
        show("\n".join(rule_wording.diagnosis(diagnosis)) + "\n")
    say(f"For examples to open, run: plasticity report {typed(folder)}")


def read_the_record(path: Path, chosen: dict[str, list[int]]) -> None:
    """It calls no model and no server, so it needs no key, and works during a run."""
    import os
    from concurrent.futures import ThreadPoolExecutor
    from functools import partial

    from rich.progress import track

    from plasticity.cli.output import notices
    from plasticity.experiments.diagnosis import decisions
    from plasticity.storage.layout import Folder
    from plasticity.storage.manifest import read_manifest

    folder = Folder(path)
    read = partial(decisions.from_the_record, folder, read_manifest(folder).study.environment)
    journals = [p for run_id, ts in chosen.items() for p in decisions.journals(folder, run_id, ts)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(read, journals)
        list(
            track(
                results,
                "Finding failures",
                len(journals),
                console=notices,
                disable=not notices.is_terminal,
            )
        )


def audit(
    folder: StudyFolder,
    study: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Audit this study's start_from, with no learning run."),
    ] = None,
    checkpoint: Annotated[int | None, typer.Option(min=0, help="Default: the last.")] = None,
    run: OneRun = None,
    items: Annotated[
        int | None,
        typer.Option(min=1, max=5000, help="Default: 200 cases, or three checkpoints' games."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=20, help="Plays of each item.")] = 2,
    sections: Annotated[
        bool, typer.Option("--sections", help="Take each Markdown section as one rule.")
    ] = False,
    budget: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="The most that this command may spend."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
    as_json: AsJson = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Remove each rule and replay, to see which help, which harm and which do nothing."""
    from plasticity.config.loader import load_study
    from plasticity.experiments.audit import Audit
    from plasticity.learning import reflector
    from plasticity.runtime.context import open_runtime

    if folder.is_file():
        raise BadInput(
            f"To audit a study's start_from, run: plasticity audit DIR --study {typed(folder)}"
        )
    settings = load_study(study) if study else None
    with (
        folder_to_audit(folder, settings, dry_run) as folder,
        open_runtime(folder, settings, no_sandbox) as runtime,
    ):
        run_id, checkpoint = one_lineage(folder, run, checkpoint)
        reflector.begin_lineage(runtime, run_id)
        environment = runtime.environment
        usual = (
            USUAL_ITEMS if environment.own_cases else 3 * environment.size(environment.scored_split)
        )
        planned = Audit(
            run_id=run_id,
            checkpoint=checkpoint,
            items=items or usual,
            repeats=repeats,
            by_section=sections,
        )
        announce(runtime, planned, budget)
        if not dry_run:
            carry_out(runtime, planned, as_json)


@contextmanager
def folder_to_audit(path: Path, study: "Study | None", dry_run: bool) -> Iterator[Path]:
    """A folder freezes the user's rules and settings, so an estimate must not make one."""
    from plasticity.storage import start_files
    from plasticity.storage.layout import Folder

    is_new = not Folder(path).manifest_file.exists()
    if study and is_new and not study.start_from:
        raise BadInput("There is nothing to audit. Name your file or folder in start_from.")
    if study and study.start_from and start_files.has_changed(study.start_from, Folder(path)):
        raise BadInput(
            f"What start_from names has been edited since {path} was made. Name a new folder to "
            "audit it as it is now, or leave out --study to audit what this folder holds."
        )
    with tempfile.TemporaryDirectory() as temporary:
        yield Path(temporary) if study and is_new and dry_run else path


def carry_out(runtime: "Runtime", planned: "Audit", as_json: bool = False) -> None:
    from plasticity.cli.spending import running_flows

    with running_flows(runtime):
        from plasticity.flows.coordination import with_runner
        from plasticity.flows.diagnosis import audit_flow

        with_runner(audit_flow, runtime)(str(runtime.folder.root), planned)
    show_audit(runtime, planned, as_json)


def announce(runtime: "Runtime", planned: "Audit", budget: float | None) -> None:
    from plasticity.analysis import audit_design
    from plasticity.experiments import audit as auditing
    from plasticity.experiments import plan

    count, items = (
        len(auditing.rules_of(runtime.folder, planned)),
        auditing.available(runtime, planned),
    )
    episodes = audit_design.usual_episodes(count, items, planned.repeats)
    each, basis = plan.episode_usd(runtime, planned.run_id, planned.checkpoint)
    left = runtime.limit_to(budget)
    simulated = runtime.study.condition_of(planned.run_id).model.simulated
    say(
        f"{counted(count, 'rule')} on {items} items: about {episodes:,} episodes and "
        f"{dollars(episodes * each, simulated)}, {basis}. It may spend up to {dollars(left)}."
    )
    if episodes * each > left:
        say("Warning: that is unlikely to be enough. It stops there, and can be continued.")
    if (least := audit_design.least_items_changed(count)) > len(audit_design.halves(items)[0]) / 5:
        remedy = "Raise --items." if items == planned.items else "All are in use, so add more."
        say(f"Warning: to be found, a rule must change at least {least} of these items. {remedy}")


def show_audit(runtime: "Runtime", planned: "Audit", as_json: bool) -> None:
    from plasticity.report.text import rule_wording
    from plasticity.store.database import reading
    from plasticity.store.tables import rows

    which = ("WHERE run_id = ? AND checkpoint = ?", planned.run_id, planned.checkpoint)
    with reading(runtime.folder.root) as db:
        [found], rules = (
            rows(db, f"FROM {view} {which[0]}", *which[1:]) for view in ("audits", "rules")
        )
    simulated = runtime.study.condition_of(planned.run_id).model.simulated
    if as_json:
        show_json(rules)
    else:
        show_table(*rule_wording.rule_table(found)[1:])
    (say if as_json else show)("\n".join(rule_wording.audit(found, simulated)))
