"""Check what a run needs, and say how to mend it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.output import show
from plasticity.core.errors import BadInput, PlasticityError

if TYPE_CHECKING:
    from plasticity.config.settings import ModelSettings, Study

# A check that passes may have something to say.
Check = tuple[str, Callable[[], str | None]]


def doctor(
    study: Annotated[Path | None, typer.Argument(help="Check just what this study needs.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Test that the study's workers can share this folder."),
    ] = None,
    call: Annotated[
        bool,
        typer.Option(
            "--call",
            help="Ask each condition's model for one tool call. It costs up to $0.50 a model.",
        ),
    ] = False,
) -> None:
    """Check the sandbox, game programs and keys, and say how to mend each."""
    from plasticity.config.loader import load_study
    from plasticity.config.settings import KEY_VARIABLES
    from plasticity.core.environment import environment_class, kinds
    from plasticity.sandbox import backends

    if (out or call) and not study:
        raise BadInput("--out and --call need a study: plasticity doctor study.toml --call")
    settings = load_study(study) if study else None
    passed = [passes(f"sandbox ({backends.NATIVE})", sandbox)]
    if settings:
        passed += [passes(*check) for check in checks_of(settings)]
        passed += [passes(*check) for check in worker_checks(settings, out)]
        passed += [passes(*check) for check in call_checks(settings) if call]
    else:
        # With no study named, only the sandbox is something that every user needs.
        for kind in (kind for kind in kinds() if not environment_class(kind).paths):
            passes(kind, environment_class(kind)(kind=kind).check)
        for host, variable in KEY_VARIABLES.items():
            unset = f"unset    {variable}: to use {host}, run: export {variable}=YOUR_KEY"
            show(f"ok       {variable}" if os.environ.get(variable) else unset)
    if not all(passed):
        raise PlasticityError("Mend what is missing, and run this again.")


def passes(subject: str, check: Callable[[], str | None]) -> bool:
    try:
        detail = check()
    except PlasticityError as error:
        show(f"missing  {subject}: {error}")
        return False
    show(f"ok       {subject}" + (f": {detail}" if detail else ""))
    return True


def sandbox() -> None:
    from plasticity.sandbox import backends

    if problem := backends.problem():
        raise BadInput(problem)


def checks_of(study: "Study") -> Iterator[Check]:
    from plasticity.harnesses.versions import version
    from plasticity.models.client import api_key
    from plasticity.runtime import preflight

    def environment() -> None:
        preflight.check_given(study)
        study.environment.check()
        preflight.rehearse(study)

    def key(model: "ModelSettings") -> None:
        api_key(model)

    yield study.environment.kind, environment
    for name, model in study.models().items():
        yield f"key for {name}", partial(key, model)
    for name, condition in study.conditions.items():
        if (harness := condition.harness).kind != "builtin":
            yield (
                f"{harness.kind} for {name}",
                partial(version, harness, preflight.sandbox_policy(study)),
            )


def worker_checks(study: "Study", out: Path | None) -> Iterator[Check]:
    from plasticity.flows import cluster, server
    from plasticity.runtime import shared_fs_check

    def shares(probe_on_workers: Callable[[str], int]) -> None:
        if not out:
            raise BadInput("name the folder for the results with --out DIR.")
        shared_fs_check.verify(out.resolve(), probe_on_workers)

    def on_the_pool(name: str, folder: str) -> int:
        server.connect(server.launch())
        server.silence_logs()
        from plasticity.flows import work_pool

        return work_pool.on_a_worker(name, folder)

    if out and not study.has_workers:
        show(f"skipped  {out}: the study sets neither dask nor work_pool, so no worker shares it")
    if study.dask:
        on_the_cluster = partial(cluster.on_each_worker, study.dask, shared_fs_check.probe)
        yield "shared folder, on every Dask worker", partial(shares, on_the_cluster)
    if study.work_pool:
        on_a_worker = partial(on_the_pool, study.work_pool)
        yield "shared folder, on one of the pool's workers", partial(shares, on_a_worker)


def call_checks(study: "Study") -> Iterator[Check]:
    from plasticity.models.smoke_test import try_tool_call

    tried = []
    for name, each in study.conditions.items():
        if not each.model.simulated and (each.model, each.actor.effort) not in tried:
            tried.append((each.model, each.actor.effort))
            trial = partial(try_tool_call, each.model, each.actor.effort, study.budget_usd)
            yield f"tool call for {name}", trial
