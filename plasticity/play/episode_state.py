"""An episode as every harness meets it: the folders, the briefing and the one way to act."""

from collections.abc import Callable, Sequence
from pathlib import Path

from plasticity import inventory
from plasticity.core.environment import Game
from plasticity.core.errors import IllegalAction
from plasticity.core.records import Acted, Arm, Episode, Event, Move
from plasticity.inventory import indexes, rule_parser
from plasticity.play import game_api
from plasticity.prompts import render
from plasticity.runtime.context import Runtime
from plasticity.sandbox.backends import Mount
from plasticity.sandbox.socket_service import Functions
from plasticity.util import files

LISTED_FILES = 100
# Code can submit illegal actions without end. Past this many, they are refused but not counted.
MAX_ILLEGAL_RECORDS = 1000
MOST_USED = 500


def inventory_for(runtime: Runtime, episode: Episode) -> Path:
    folder = runtime.folder
    checkpoint = 0 if episode.arm is Arm.EMPTY else episode.checkpoint
    whole = (folder.candidate if episode.candidate else folder.inventory)(
        episode.run_id, checkpoint
    )
    if not episode.removed:
        return whole
    reduced = folder.work(episode) / "inventory"
    rule_parser.copy_without(whole, reduced, episode.removed, episode.by_section)
    return reduced


def actor_mounts(runtime: Runtime, game: Game, work: Path, root: Path) -> list[Mount]:
    """Commands begin in the first. A working folder that a stop left behind is kept."""
    mounts = [Mount("SCRATCH", work / "scratch", writable=True), Mount("INVENTORY", root)]
    if not runtime.environment.has_workspace:
        return mounts
    if not (work / "app").exists():
        with files.new_folder(work / "app") as workspace:
            game.write_starting_files(workspace)
    return [Mount("APP", work / "app", writable=True), *mounts]


class EpisodeState:
    def __init__(
        self,
        runtime: Runtime,
        episode: Episode,
        game: Game,
        past: Sequence[Event],
        record: Callable[[Event], None],
    ) -> None:
        self.game, self.record = game, record
        self.work, self.inventory = runtime.folder.work(episode), inventory_for(runtime, episode)
        self.mounts = actor_mounts(runtime, game, self.work, self.inventory)
        self.moves = [event.move for event in past if isinstance(event, Acted) and event.move]
        for move in self.moves:
            game.restore(move)
        self._illegal = 0
        self._used: set[str] = set()

    def functions(self, submit: Callable[[str], Move]) -> Functions:
        return {**game_api.functions(self.game, submit), "_used": self._note_use}

    def briefing(self) -> str:
        sizes = {p: s.st_size for p, s in inventory.plain_files(self.inventory).items()}
        try:
            artifacts = indexes.load(self.inventory).active
        except indexes.InvalidIndex:
            artifacts = []
        present = [each for each in artifacts if sizes.keys() >= set(each.paths)]
        return render(
            "episode",
            view=self.game.view(),
            files=dict(list(sizes.items())[:LISTED_FILES]),
            unlisted=max(len(sizes) - LISTED_FILES, 0),
            artifacts=present[:LISTED_FILES],
        )

    def submit(self, action: str) -> Move:
        """Every action ends here, whichever tool sent it."""
        try:
            move = game_api.act(self.game, action)
        except IllegalAction:
            self._illegal += 1
            if self._illegal <= MAX_ILLEGAL_RECORDS:
                self.record(Acted(move=None))
            raise
        self.record(Acted(move=move, used=sorted(self._used)))
        self.moves.append(move)
        self._used = set()
        return move

    def _note_use(self, names: str) -> None:
        if len(self._used) < MOST_USED:
            self._used.update(name[:300] for name in names.split("\n")[:MOST_USED])
