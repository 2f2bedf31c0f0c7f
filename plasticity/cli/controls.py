"""Commands that run experiments on a study's checkpoints, within its remaining budget."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.output import NoSandbox, StudyFolder, show
from plasticity.core.errors import BadInput

Runs = Annotated[
    list[str] | None, typer.Option("--run", metavar="RUN_ID", help="Default: every lineage.")
]
OneRun = Annotated[
    str | None, typer.Option("--run", metavar="RUN_ID", help="If there are several.")
]


def ablate(
    folder: StudyFolder,
    checkpoint: Annotated[int | None, typer.Option(min=0, help="Default: the last.")] = None,
    arms: Annotated[str, typer.Option(help="Separated by commas.")] = "with,empty,forced,fresh",
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Plays of each item.")] = 1,
    run: Runs = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Play a checkpoint with its inventory, without it, told to use it, and on fresh items."""
    from plasticity.cli.spending import spending
    from plasticity.core.records import Arm
    from plasticity.report.text import wording
    from plasticity.results import study as findings
    from plasticity.store.database import reading

    names = list(dict.fromkeys(arms.lower().replace(",", " ").split()))
    if not names or not set(names) <= set(Arm):
        raise BadInput(f"--arms takes some of: {', '.join(Arm)}.")
    chosen = {r: played[-1] for r, played in played_checkpoints(folder, run, checkpoint).items()}
    with spending(folder, None, no_sandbox) as runtime:
        from plasticity.flows.controls import ablate_flow
        from plasticity.flows.coordination import with_runner

        flow = with_runner(ablate_flow, runtime)
        flow(str(runtime.folder.root), chosen, list(map(Arm, names)), repeats)
    with reading(folder) as db:
        show("\n".join(map(wording.ablation, findings.ablations(db))))


def replay(
    folder: StudyFolder,
    checkpoint: Annotated[
        int | None, typer.Option(min=0, help="Default: the last that was reflected on.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every checkpoint's reflection.")] = False,
    effort: Annotated[str, typer.Option(help="How hard the model thinks this time.")] = "high",
    run: Runs = None,
) -> None:
    """Send saved reflection turns again with thinking on, and run nothing."""
    from typing import cast, get_args

    from plasticity.cli.spending import spending
    from plasticity.config.settings import Effort
    from plasticity.storage.layout import Folder
    from plasticity.storage.manifest import read_manifest
    from plasticity.store.database import reading

    if effort not in get_args(Effort)[2:]:
        raise BadInput(f"--effort takes one of: {', '.join(get_args(Effort)[2:])}.")
    chosen = {}
    for run_id, played in played_checkpoints(folder, run, checkpoint).items():
        reflected = [t for t in played if Folder(folder).inventory(run_id, t + 1).exists()]
        chosen[run_id] = reflected if every else reflected[-1:]
    study = read_manifest(Folder(folder)).study
    for run_id in (r for r in chosen if study.condition_of(r).harness.runs("reflector")):
        raise BadInput(
            f"{run_id} was reflected on by an outside agent, whose requests are not kept whole."
        )
    if not any(chosen.values()):
        raise BadInput("There is no finished reflection there to replay.")
    with spending(folder, None, no_sandbox=False, runs_code=False) as runtime:
        from plasticity.flows.controls import replay_flow
        from plasticity.flows.coordination import with_runner

        with_runner(replay_flow, runtime)(str(runtime.folder.root), chosen, cast(Effort, effort))
    with reading(folder) as db:
        [(turns, same)] = db.sql(
            "SELECT count(*), count_if(same_call) FROM thinking_replay"
        ).fetchall()
    show(f"The view thinking_replay holds {turns} turns. {same} made the same tool calls again.")


def played_checkpoints(
    path: Path, run_ids: list[str] | None, checkpoint: int | None
) -> dict[str, list[int]]:
    """Each chosen lineage's completed checkpoints, or just the one that was asked for."""
    from plasticity.storage.layout import Folder
    from plasticity.storage.manifest import read_manifest

    folder = Folder(path)
    known = list(read_manifest(folder).study.runs())
    chosen = {}
    for run_id in run_ids or known:
        if run_id not in known:
            raise BadInput(f"There is no lineage {run_id}. There are: {', '.join(known)}.")
        played = folder.completed(run_id)
        if not played or checkpoint not in (None, *played):
            done = (
                f"completed checkpoints 0 to {played[-1]}" if played else "completed no checkpoint"
            )
            raise BadInput(f"{run_id} has {done}.")
        chosen[run_id] = played if checkpoint is None else [checkpoint]
    return chosen


def one_lineage(path: Path, run_id: str | None, checkpoint: int | None) -> tuple[str, int]:
    """By default its last completed checkpoint. Checkpoint 0 needs no play."""
    from plasticity.storage.layout import Folder
    from plasticity.storage.manifest import read_manifest

    folder = Folder(path)
    known = list(read_manifest(folder).study.runs())
    if (run_id := run_id or ("" if known[1:] else known[0])) not in known:
        raise BadInput(f"Name one lineage with --run. There are: {', '.join(known)}.")
    played = folder.completed(run_id) or [0]
    if checkpoint not in (None, *played):
        raise BadInput(f"{run_id} has checkpoints 0 to {played[-1]}.")
    return run_id, played[-1] if checkpoint is None else checkpoint
