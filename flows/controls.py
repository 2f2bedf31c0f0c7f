"""Ablation, the final test and thinking replay: billed and resumable, and not learning cost."""

from prefect import flow

from plasticity.config.settings import Effort
from plasticity.core.records import Arm
from plasticity.experiments import final_test
from plasticity.experiments.final_test import Opening
from plasticity.flows.coordination import coordinating, finish
from plasticity.learning import reflector
from plasticity.storage import journal
from plasticity.tasks.episodes import play_ablation, play_final
from plasticity.tasks.reflection import replay_thinking


@flow(name="ablate", flow_run_name="ablate", persist_result=False)
def ablate_flow(folder: str, checkpoints: dict[str, int], arms: list[Arm], repeats: int) -> None:
    """`checkpoints` maps each lineage to the checkpoint that is tested."""
    with coordinating(folder) as runtime:
        by_arm = [
            runtime.draws.ablation(run_id, checkpoint, arm, repeats)
            for run_id, checkpoint in checkpoints.items()
            for arm in arms
        ]
        # Item by item, so that a budget that runs out leaves whole pairs.
        episodes = [episode for same_item in zip(*by_arm, strict=True) for episode in same_item]
        finish(runtime, [play_ablation.submit(folder, episode) for episode in episodes])


@flow(name="final", flow_run_name="final test {opening.run_id}", persist_result=False)
def final_flow(folder: str, opening: Opening) -> None:
    with coordinating(folder) as runtime:
        episodes = final_test.episodes(runtime, opening)
        finish(runtime, [play_final.submit(folder, episode) for episode in episodes])


@flow(name="replay", flow_run_name="replay", persist_result=False)
def replay_flow(folder: str, checkpoints: dict[str, list[int]], effort: Effort) -> None:
    """`checkpoints` maps each lineage to those whose reflections are sent again."""
    with coordinating(folder) as runtime:
        attempts = [
            (run_id, checkpoint, attempt)
            for run_id, numbers in checkpoints.items()
            for checkpoint in numbers
            for attempt in range(1, runtime.study.condition_of(run_id).reflection.max_attempts + 1)
            if journal.ending(
                runtime.folder.journal(reflector.account(run_id, checkpoint, attempt))
            )
        ]
        finish(runtime, [replay_thinking.submit(folder, *attempt, effort) for attempt in attempts])
