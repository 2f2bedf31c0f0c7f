"""The step that a learner is given: its folders, its training episodes, and metered calls."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from itertools import islice, pairwise
from pathlib import Path

from plasticity.core.environment import Environment
from plasticity.core.errors import BadInput
from plasticity.core.learner import ChatMessage, TrainingEpisode
from plasticity.core.records import Account, Ended, Event, Message, Reply, Started, UserMessage
from plasticity.core.terms import EndReason, Purpose, Split
from plasticity.inventory import structure_errors
from plasticity.models.api import Request
from plasticity.play.player import Player, episodes_of
from plasticity.runtime.context import Runtime
from plasticity.runtime.executor import InlineExecutor
from plasticity.storage import journal
from plasticity.storage.journal import Journal


class Attempt:
    """Implements `LearningStep`. `rejected` holds the journals of this round's earlier attempts."""

    def __init__(
        self, runtime: Runtime, account: Account, log: Journal, rejected: list[Path]
    ) -> None:
        self.runtime, self.account, self.journal, self.rejected = runtime, account, log, rejected
        work = runtime.folder.work(account)
        self.inventory, self.state = work / "inventory", work / "state"
        self.end_reason = EndReason.FINISHED
        self._settings = runtime.study.condition_of(account.run_id).reflection
        # After a stop the learner starts again, and gets the replies that were paid for.
        self._paid = defaultdict(list)
        for asked, reply in pairwise(log.events):
            if isinstance(asked, UserMessage) and isinstance(reply, Reply):
                self._paid[asked.content].append(reply.content)

    @cached_property
    def episodes(self) -> list[TrainingEpisode]:
        return self._shown(self.runtime.draws.journals(self.account.at_checkpoint, Split.TRAIN))

    def ask(self, messages: Sequence[ChatMessage]) -> str:
        text = "\n\n".join(f"## {each['role']}\n{each['content']}" for each in messages)
        with suppress(IndexError):
            return self._paid[text].pop(0)
        system = "\n\n".join(each["content"] for each in messages if each["role"] == "system")
        turns = [
            (Reply if each["role"] == "assistant" else UserMessage)(content=each["content"])
            for each in messages
            if each["role"] != "system"
        ]
        request = Request(
            system, (), turns, self._settings.effort, self.account.episode, bool(system)
        )
        keep = partial(self.journal.append, UserMessage(content=text, new_conversation=True))
        with self.runtime.slots.held_by(self.account):
            return (
                self.runtime.agent_of(self.account.run_id)
                .client.call(self.account, request, keep)
                .content
            )

    def evaluate(self, inventory: Path, n: int) -> list[TrainingEpisode]:
        """Play this round's training items and then earlier ones. A repeat costs nothing."""
        if errors := structure_errors(root := Path(inventory)):
            raise BadInput(f"The learner asked to evaluate an invalid inventory: {errors[0]}.")
        if self._settings.feedback == "none":
            return []
        player, checkpoint = (
            Player(self.runtime, InlineExecutor(self.runtime)),
            self.account.at_checkpoint,
        )
        variant = player.variant(checkpoint.run_id, root)
        refs = (
            r
            for t in range(checkpoint.number, -1, -1)
            for r in player.draws.regular(Split.TRAIN, t)
        )
        items = player.draws.named(
            f"evaluate_{checkpoint.number:03}_{variant.inventory}", [list(islice(refs, n))]
        )
        player.play(played := episodes_of(variant, items, checkpoint, Purpose.TRIAL))
        return self._shown(list(map(player.folder.journal, played)))

    def _shown(self, journals: list[Path]) -> list[TrainingEpisode]:
        finished = filter(journal.ending, journals if self._settings.feedback == "full" else [])
        return [training_episode(self.runtime.environment, journal.read(path)) for path in finished]


def training_episode(environment: Environment, events: list[Event]) -> TrainingEpisode:
    started, ended, moves = events[0], events[-1], journal.moves(events)
    assert isinstance(started, Started) and isinstance(ended, Ended) and started.item
    answer, score = moves[-1].action if moves else None, environment.scaled(ended.score or 0)
    with closing(environment.start(started.item)) as game:
        text = game.observation()
    return TrainingEpisode(
        input=text,
        answer=answer,
        score=score,
        feedback=ended.feedback,
        messages=[{"role": e.type, "content": e.content} for e in events if isinstance(e, Message)],
        right_answer=environment.right_answer(started.item)
        or (answer if score == 1 and not moves[1:] else None),
    )
