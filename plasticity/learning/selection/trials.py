"""Play trials. One that ends in a fault is played again from its start."""

from collections.abc import Callable, Sequence

from plasticity.core.errors import PlasticityError
from plasticity.core.records import Ended, Episode, Faulted, Reply, Split, Trial
from plasticity.runtime.context import Runtime
from plasticity.storage import journal, rounds

TRIES = 3
FEEDBACK_CHARACTERS = 1000

PlayAll = Callable[[Sequence[Episode]], None]


class Trials:
    def __init__(self, runtime: Runtime, run_id: str, checkpoint: int, play_all: PlayAll) -> None:
        self.runtime, self.play_all = runtime, play_all
        self.played: list[Trial] = []
        earlier = rounds.before(runtime.folder, run_id, checkpoint)
        self._seen = {trial.item_id for each in earlier for trial in each.trials}
        self._seen |= {
            i.id for t in range(checkpoint + 1) for i in runtime.draws.draw(Split.TRAIN, t)
        }

    def of_both(self, plays: Sequence[Episode]) -> list[tuple[Trial, Trial]]:
        """The candidate and the parent on each item."""
        sides = [side(play, candidate) for play in plays for candidate in (True, False)]
        last = self._finish(sides)
        trials = self._record(last, controls=last[1::2])
        return list(zip(trials[::2], trials[1::2], strict=True))

    def of_candidate(self, plays: Sequence[Episode]) -> list[Trial]:
        last = self._finish([side(play, candidate=True) for play in plays])
        faulted = [play for play, tried in zip(plays, last, strict=True) if not self._ending(tried)]
        return self._record(
            last, controls=self._finish([side(play, False) for play in faulted[:1]])
        )

    def _finish(self, plays: Sequence[Episode]) -> list[Episode]:
        """Each play's last try."""
        folder, last = self.runtime.folder, list(plays)
        for number in range(2, TRIES + 2):
            again = [p.model_copy(update={"episode": f"{p.episode}_try{number}"}) for p in plays]
            waiting = [n for n, play in enumerate(last) if not self._ending(play)]
            # After a resume, a try that has been given up is not taken up again.
            self.play_all([last[n] for n in waiting if not folder.journal(again[n]).exists()])
            for n in (n for n in waiting if not self._ending(last[n])):
                self.runtime.stop.check()
                last[n] = again[n] if number <= TRIES else last[n]
        return last

    def _record(self, plays: Sequence[Episode], controls: Sequence[Episode]) -> list[Trial]:
        """If the parent's trials work, a fault that keeps coming back is the edit's own failure."""
        for play in (play for play in controls if not self._ending(play)):
            raise PlasticityError(
                f"The trial {play.episode} of {play.run_id} ended in a fault {TRIES} times:"
                f" {self._fault(play)}"
            )
        trials = list(map(self._trial, plays))
        self.played += trials
        self._seen |= {trial.item_id for trial in trials}
        return trials

    def _trial(self, play: Episode) -> Trial:
        ended = self._ending(play) or Ended(
            score=0, feedback=f"It kept ending in a fault: {self._fault(play)}"
        )
        low, high = self.runtime.environment.scale or (0, 1)
        events = journal.read(self.runtime.folder.journal(play))
        usages = [e.bill.usage for e in events if isinstance(e, Reply) and e.bill and e.bill.usage]
        item_id = self.runtime.draws.item(play).id
        return Trial(
            episode=play.episode,
            item_id=item_id,
            side="candidate" if play.candidate else "parent",
            score=min(max(((ended.score or 0) - low) / (high - low), 0), 1),
            tokens=sum(usage.input_tokens + usage.output_tokens for usage in usages),
            new_item=item_id not in self._seen,
            feedback=ended.feedback and ended.feedback[:FEEDBACK_CHARACTERS],
        )

    def _ending(self, play: Episode) -> Ended | None:
        return journal.ending(self.runtime.folder.journal(play))

    def _fault(self, play: Episode) -> str:
        last = journal.last_event(self.runtime.folder.journal(play))
        return last.error if isinstance(last, Faulted) else "it did not finish"


def side(play: Episode, candidate: bool) -> Episode:
    name = f"{play.episode}_{'candidate' if candidate else 'parent'}"
    return play.model_copy(update={"episode": name, "candidate": candidate})
