from prefect import task

from plasticity.core.records import Episode, Split
from plasticity.play import episode as actor
from plasticity.tasks.policy import POLICY
from plasticity.tasks.workers import study_at


@task(name="draw-items", task_run_name="draw {split} {checkpoint}", **POLICY)
def draw_items(folder: str, run_id: str, checkpoint: int, split: Split) -> list[Episode]:
    return study_at(folder).draws.episodes(run_id, checkpoint, split)


@task(name="play", task_run_name="play-{episode.split} {episode.episode}", **POLICY)
def play(folder: str, episode: Episode) -> float | None:
    return actor.play(study_at(folder), episode).score


PLAY = {split: play.with_options(name=f"play-{split}", tags=[split.value]) for split in Split}
play_ablation = play.with_options(
    name="play-ablation", task_run_name="play-ablation {episode.episode}", tags=["ablation"]
)
play_trial = play.with_options(
    name="play-trial", task_run_name="play-trial {episode.episode}", tags=["trial"]
)
play_final = PLAY[Split.FINAL]
play_audit = play.with_options(
    name="play-audit", task_run_name="play-audit {episode.episode}", tags=["audit"]
)
