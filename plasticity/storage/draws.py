"""Which items each checkpoint plays. Draws are saved, and all lineages share them."""

from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from plasticity.config.settings import Study
from plasticity.core.environment import AUDIT_DRAWS, TRIAL_DRAWS
from plasticity.core.records import Arm, Episode, Item, Purpose, Record, Split
from plasticity.storage.layout import Folder
from plasticity.util import files

# Draws for an ablation's `fresh` arm are numbered from here, beyond any checkpoint's.
UNPLAYED = 1000
TRIAL_DRAWS_A_ROUND = 1000


class Draw(Record):
    split: Split
    draw: int
    bank: str
    # The one checkpoint that plays it, if there is one.
    checkpoint: int | None
    items: list[Item]


class Draws:
    def __init__(self, folder: Folder, study: Study) -> None:
        self.folder, self.study = folder, study
        self._saved: dict[Path, list[Item]] = {}

    def draw(self, split: Split, number: int) -> list[Item]:
        path = self.folder.draw(split, number)
        if not path.exists():
            if 0 < number < UNPLAYED:
                # A draw avoids the items before it, so the order must not depend on who asks first.
                self.draw(split, number - 1)
            with FileLock(path.with_name(f".{split}.lock")):
                if not path.exists():
                    files.write_whole(path, self._make(split, number).model_dump_json())
        return self._read(path)

    def item(self, episode: Episode) -> Item:
        return self.draw(episode.split, episode.draw)[episode.position]

    def episodes(self, run_id: str, checkpoint: int, split: Split) -> list[Episode]:
        purpose = Purpose.TRAIN if split is Split.TRAIN else Purpose.EVAL
        prefix = f"checkpoint_{checkpoint:03}_{split}"
        draws = draws_at(self.study, split, checkpoint)
        return list(self._named(run_id, checkpoint, purpose, prefix, split, draws))

    def ablation(self, run_id: str, checkpoint: int, arm: Arm, rounds: int) -> list[Episode]:
        """`rounds` times a checkpoint's count of held-out episodes. Arms share their items."""
        split = self.study.environment.scored_split
        if arm is Arm.FRESH:
            draws = [UNPLAYED + number for number in range(rounds)]
        else:
            draws = draws_at(self.study, split, checkpoint)[:1] * rounds
        prefix = f"ablation_{checkpoint:03}_{arm}"
        episodes = self._named(run_id, checkpoint, Purpose.ABLATION, prefix, split, draws)
        return [episode.model_copy(update={"arm": arm}) for episode in episodes]

    def sealed(self, run_id: str, checkpoint: int, opening: int) -> list[Episode]:
        """Until this is first called, the sealed items are nowhere in the folder."""
        prefix = f"final_{opening}_{checkpoint:03}"
        episodes = self._named(run_id, checkpoint, Purpose.FINAL, prefix, Split.FINAL, [0])
        return [episode.model_copy(update={"repeat": opening - 1}) for episode in episodes]

    def trial(self, run_id: str, checkpoint: int, item_set: int, place: int) -> Episode:
        """A play of the training item at that place in a set. Each set has its own items."""
        size = len(self.draw(Split.TRAIN, 0))
        return Episode(
            run_id=run_id,
            checkpoint=checkpoint,
            purpose=Purpose.TRIAL,
            episode=f"trial_{checkpoint:03}_{place + 1:03}",
            split=Split.TRAIN,
            draw=TRIAL_DRAWS + item_set * TRIAL_DRAWS_A_ROUND + place // size,
            position=place % size,
        )

    def for_audit(self, count: int) -> int:
        """The number of a draw of up to `count` items that no reflection has learned from."""
        split, number = self.study.environment.scored_split, AUDIT_DRAWS + count
        if not (path := self.folder.draw(split, number)).exists():
            drawn = self._drawn(Split.TRAIN), self._drawn(split)
            items = self.study.environment.unseen(self.study.seed, count, *drawn)
            draw = Draw(split=split, draw=number, bank="audit", checkpoint=None, items=items)
            files.write_whole(path, draw.model_dump_json())
        return number

    def _drawn(self, split: Split) -> frozenset[str]:
        earlier = self.folder.draw(split, 0).parent.glob(f"{split}_*.json")
        return frozenset(item.id for path in earlier for item in self._read(path))

    def _named(
        self,
        run_id: str,
        checkpoint: int,
        purpose: Purpose,
        prefix: str,
        split: Split,
        draws: list[int],
    ) -> Iterator[Episode]:
        number = 0
        for turn, draw in enumerate(draws):
            for position, item in enumerate(self.draw(split, draw)):
                number += 1
                yield Episode(
                    run_id=run_id,
                    checkpoint=checkpoint,
                    purpose=purpose,
                    episode=f"{prefix}_g{number:02}" + (f"_{item.actor}" if item.actor else ""),
                    split=split,
                    draw=draw,
                    position=position,
                    repeat=draws[:turn].count(draw),
                )

    def _make(self, split: Split, number: int) -> Draw:
        study = self.study
        checkpoints = range(min(number, UNPLAYED) + 2)
        players = [t for t in checkpoints if number in draws_at(study, split, t)]
        other = "trial" if number >= TRIAL_DRAWS else "ablation"
        return Draw(
            split=split,
            draw=number,
            bank=other if number >= UNPLAYED else "pooled" if players[1:] else "fresh",
            checkpoint=players[0] if len(players) == 1 and number < UNPLAYED else None,
            items=study.environment.draw(split, study.seed, number, self._drawn(split)),
        )

    def _read(self, path: Path) -> list[Item]:
        if path not in self._saved:
            self._saved[path] = Draw.model_validate_json(path.read_bytes()).items
        return self._saved[path]


def draws_at(study: Study, split: Split, checkpoint: int) -> list[int]:
    """The numbers of the draws that a checkpoint plays."""
    environment = study.environment
    if split is Split.FINAL or not environment.size(split):
        return []
    if split is Split.TRAIN:
        return [checkpoint]
    multiple = environment.baseline_multiple if split is Split.ID else 1
    if environment.held_out == "fixed":
        return [0] * (multiple if checkpoint == 0 else 1)
    return list(range(multiple)) if checkpoint == 0 else [multiple - 1 + checkpoint]


def planned(study: Study, split: Split, checkpoint: int) -> int:
    return study.environment.size(split) * len(draws_at(study, split, checkpoint))
