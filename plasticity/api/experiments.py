"""Ablation, replay and the final test. Each is paid from what is left of the study's budget."""

from functools import partial
from pathlib import Path
from typing import cast, get_args

from plasticity.api import checkpoints
from plasticity.api.observer import SILENT, Observer
from plasticity.api.session import run_experiment, spending
from plasticity.config.settings import Effort
from plasticity.core.errors import BadInput
from plasticity.core.terms import Checkpoint, Split
from plasticity.experiments import ablation, final_test
from plasticity.experiments.ablation import Arm
from plasticity.experiments.replay import replay_all
from plasticity.play.player import Player
from plasticity.results.comparisons import Ablation, ablations
from plasticity.results.final_tests import FinalTest, final_tests
from plasticity.runtime.context import open_runtime
from plasticity.runtime.executor import InlineExecutor
from plasticity.runtime.options import DEFAULT_OPTIONS, RunOptions
from plasticity.storage.layout import Folder
from plasticity.storage.manifest import read_manifest
from plasticity.store.database import reading
from plasticity.store.tables import fetch, fetch_values


def ablate(
    path: Path,
    run_ids: list[str] | None,
    number: int | None,
    arms: list[str],
    repeats: int,
    options: RunOptions = DEFAULT_OPTIONS,
    observer: Observer = SILENT,
) -> list[Ablation]:
    if not arms or not set(arms) <= set(Arm):
        raise BadInput(f"--arms takes some of: {', '.join(Arm)}.")
    chosen = [played[-1] for played in checkpoints.completed(path, run_ids, number)]
    work = partial(ablation.ablate, checkpoints=chosen, arms=list(map(Arm, arms)), repeats=repeats)
    run_experiment(path, "ablate", work, options, observer)
    with reading(path) as db:
        return ablations(db)


def replay(
    path: Path,
    run_ids: list[str] | None,
    number: int | None,
    every: bool,
    effort: str,
    observer: Observer,
) -> tuple[int, int]:
    """Return the number of replayed turns, and how many of them made the same tool calls."""
    if effort not in (efforts := get_args(Effort)[2:]):
        raise BadInput(f"--effort takes one of: {', '.join(efforts)}.")
    folder, chosen = Folder(path), []
    for played in checkpoints.completed(path, run_ids, number):
        condition = read_manifest(folder).study.condition_of(run_id := played[0].run_id)
        if condition.harness.runs("reflector") or not condition.learner.is_reflector:
            raise BadInput(
                f"Only the built-in reflector can be replayed, and {run_id} did not use it."
            )
        reflected = [each for each in played if folder.inventory(each.next).exists()]
        chosen += reflected if every else reflected[-1:]
    if not chosen:
        raise BadInput("There is no finished reflection there to replay.")
    work = partial(replay_all, checkpoints=chosen, effort=cast(Effort, effort))
    run_experiment(path, "replay", work, RunOptions(runs_code=False), observer)
    with reading(path) as db:
        [(turns, same)] = fetch_values(db, "replayed_turns")
    return turns, same


def final(
    path: Path,
    run_ids: list[str] | None = None,
    again: bool = False,
    options: RunOptions = DEFAULT_OPTIONS,
    observer: Observer = SILENT,
) -> FinalTest:
    if not read_manifest(Folder(path)).study.environment.size(Split.FINAL):
        raise BadInput("This study has no sealed split. `plasticity ablate` plays fresh items.")
    run_ids = [played[0].run_id for played in checkpoints.completed(path, run_ids, None)]
    with reading(path) as db:
        [best] = fetch(db, Checkpoint, "best_checkpoint", run_ids=run_ids)
    with open_runtime(path, None, options) as runtime:
        attempt = final_test.begin(Player(runtime, InlineExecutor(runtime)), best, again)
        with spending(runtime, options, observer) as player:
            work = partial(player.play_all, final_test.episodes(player, attempt))
            player.executor.section("final", f"final test {attempt.run_id}", work)
    with reading(path) as db:
        return final_tests(db)[-1]
