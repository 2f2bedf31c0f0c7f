"""Play an edit and its parent on training items. A trial that faults is played again afresh."""

from collections.abc import Sequence

from plasticity.core.errors import PlasticityError
from plasticity.core.records import Episode, Item, Reply, Trial
from plasticity.core.terms import Checkpoint, Purpose, Split
from plasticity.play.player import Player, episodes_of, interleaved
from plasticity.storage import journal, rounds
from plasticity.storage.draws import Items

TRIES = 3
FEEDBACK_CHARACTERS = 1000
DRAWS_IN_A_SET = 1000


class Trials:
    def __init__(self, player: Player, checkpoint: Checkpoint) -> None:
        self.player, self.checkpoint, self.folder = player, checkpoint, player.folder
        self.played: list[Trial] = []
        self.earlier = rounds.before(self.folder, checkpoint)
        self._seen = {trial.item_id for each in self.earlier for trial in each.trials}
        for number in range(checkpoint.number + 1):
            self._seen |= {item.id for item in player.draws.items(Split.TRAIN, number)}
        self._variants = {
            "candidate": player.variant(checkpoint.run_id, self.folder.candidate(checkpoint)),
            "parent": player.variant_at(checkpoint),
        }

    def compare_with(self, number: int) -> None:
        """Have an earlier checkpoint play the parent's side."""
        self._variants["parent"] = self.player.variant_at(self.checkpoint.at(number))

    def items(self, item_set: int, places: range) -> Items:
        """Return the items at those places of a numbered set. Each set has its own items."""
        draws, size = self.player.draws, len(self.player.draws.regular(Split.TRAIN, 0))

        def draw(number: int) -> list[Item]:
            return draws.environment.draw_for_trials(draws.seed, number, draws.used(Split.TRAIN))

        return {
            f"trial_{self.checkpoint.number:03}_{place + 1:03}": draws.extra(
                "trial", Split.TRAIN, item_set * DRAWS_IN_A_SET + place // size, draw
            )[place % size]
            for place in places
        }

    def of_both(self, items: Items) -> list[tuple[Trial, Trial]]:
        """Play the candidate and the parent on each item."""
        last = self._finish(interleaved(self._episodes(side, items) for side in self._variants))
        trials = self._record(last, controls=last[1::2])
        return list(zip(trials[::2], trials[1::2], strict=True))

    def of_candidate(self, items: Items) -> list[Trial]:
        last = self._finish(self._episodes("candidate", items))
        parents = zip(self._episodes("parent", items), last, strict=True)
        controls = [parent for parent, tried in parents if self.player.score(tried) is None]
        return self._record(last, self._finish(controls[:1]))

    def _episodes(self, side: str, items: Items) -> list[Episode]:
        named = {f"{name}_{side}": item for name, item in items.items()}
        return episodes_of(self._variants[side], named, self.checkpoint, Purpose.TRIAL, side)

    def _finish(self, episodes: Sequence[Episode]) -> list[Episode]:
        """Play each episode up to TRIES times, and return its last try."""
        last = list(episodes)
        for number in range(2, TRIES + 2):
            again = [e.model_copy(update={"episode": f"{e.episode}_try{number}"}) for e in episodes]
            # After a resume, a try that has been given up is not taken up again.
            tries = zip(last, again, strict=True)
            self.player.play(
                [now for now, later in tries if not self.folder.journal(later).exists()]
            )
            for n, episode in enumerate(last):
                if number <= TRIES and self.player.score(episode) is None:
                    last[n] = again[n]
        return last

    def _record(self, episodes: Sequence[Episode], controls: Sequence[Episode]) -> list[Trial]:
        """Score the trials. A lasting fault counts against the edit only if `controls` ended."""
        if failed := [episode for episode in controls if self.player.score(episode) is None]:
            raise PlasticityError(
                f"The trial {failed[0].episode} of {failed[0].run_id} ended in a fault {TRIES}"
                f" times: {journal.fault(self.folder.journal(failed[0]))}",
                "outage",
            )
        trials = list(map(self._trial, episodes))
        self.played += trials
        self._seen |= {trial.item_id for trial in trials}
        return trials

    def _trial(self, episode: Episode) -> Trial:
        path, item = self.folder.journal(episode), self.player.draws.item(episode.item)
        ended = journal.ending(path)
        feedback = ended.feedback if ended else f"It kept ending in a fault: {journal.fault(path)}"
        bills = [event.bill for event in journal.read(path) if isinstance(event, Reply)]
        usages = [bill.usage for bill in bills if bill and bill.usage]
        return Trial(
            episode=episode.episode,
            item_id=item.id,
            side="candidate" if episode.side == "candidate" else "parent",
            score=min(max(self.player.score(episode) or 0, 0), 1),
            tokens=sum(usage.input_tokens + usage.output_tokens for usage in usages),
            new_item=item.id not in self._seen,
            feedback=feedback and feedback[:FEEDBACK_CHARACTERS],
        )
