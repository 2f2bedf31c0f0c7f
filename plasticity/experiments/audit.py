"""An audit of one checkpoint: its episodes, and what is kept of its findings."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from plasticity import inventory
from plasticity.analysis import audit_design
from plasticity.analysis.audit_design import Trial
from plasticity.core.errors import BadInput, PlasticityError
from plasticity.core.records import Episode, Purpose, Record
from plasticity.inventory import rule_parser
from plasticity.inventory.rule_parser import Rule
from plasticity.learning.checkpoint import MOST_FAULTED
from plasticity.runtime.context import Runtime
from plasticity.storage import journal
from plasticity.storage.layout import Folder
from plasticity.util import files

MOST_RULES = 300


class Audit(Record):
    run_id: str
    checkpoint: int
    items: int
    repeats: int
    by_section: bool = False


def rules_of(folder: Folder, audit: Audit) -> list[Rule]:
    found = rule_parser.split(
        inventory.texts(folder.inventory(audit.run_id, audit.checkpoint)), audit.by_section
    )
    if not found:
        raise BadInput(
            f"Checkpoint {audit.checkpoint} of {audit.run_id} has no rules to audit. To audit your "
            "own file or folder, name it in the study's start_from."
        )
    if len(found) > MOST_RULES:
        raise BadInput(
            f"An audit takes up to {MOST_RULES} rules, and there are {len(found)}. Try --sections."
        )
    return found


@dataclass
class Player:
    """Turns the experiment's trials into episodes, and reads their scores back."""

    runtime: Runtime
    audit: Audit
    play_all: Callable[[Sequence[Episode]], None]
    played: set[Trial]

    def __call__(self, trials: Sequence[Trial]) -> dict[Trial, float]:
        draw = self.runtime.draws.for_audit(self.audit.items)
        episodes = {trial: self._episode(trial, draw) for trial in trials}
        paths = {trial: self.runtime.folder.journal(episode) for trial, episode in episodes.items()}
        self.play_all([episodes[t] for t, path in paths.items() if not journal.ending(path)])
        self.runtime.stop.check()
        low, high = self.runtime.environment.scale or (0, 1)
        endings = {trial: ended for trial, path in paths.items() if (ended := journal.ending(path))}
        if len(endings) < (1 - MOST_FAULTED) * len(paths):
            raise PlasticityError(
                f"{len(paths) - len(endings)} of {len(paths)} episodes ended in a fault."
            )
        self.played.update(endings)
        return {
            trial: ((ended.score or 0) - low) / (high - low) for trial, ended in endings.items()
        }

    def _episode(self, trial: Trial, draw: int) -> Episode:
        audit, removed = self.audit, sorted(trial.removed)
        variant = hashlib.sha256(str([removed, audit.by_section]).encode()).hexdigest()[:12]
        return Episode(
            run_id=audit.run_id,
            checkpoint=audit.checkpoint,
            purpose=Purpose.AUDIT,
            episode=(
                f"audit_{audit.checkpoint:03}_{draw}_{variant}_g{trial.item + 1:02}_{trial.repeat}"
            ),
            split=self.runtime.environment.scored_split,
            draw=draw,
            position=trial.item,
            repeat=trial.repeat,
            removed=removed,
            by_section=audit.by_section,
        )


def available(runtime: Runtime, audit: Audit) -> int:
    bank = runtime.draws
    return len(bank.draw(runtime.environment.scored_split, bank.for_audit(audit.items)))


def conduct(runtime: Runtime, audit: Audit, play_all: Callable[[Sequence[Episode]], None]) -> None:
    folder, listed = runtime.folder, rules_of(runtime.folder, audit)
    play = Player(runtime, audit, play_all, set())
    used, spare = audit_design.halves(available(runtime, audit))
    noise = audit_design.noise_floor(play, used, audit.repeats)
    effects = audit_design.effects(play, len(listed), used, audit.repeats)
    dropped = audit_design.prune(play, effects, used, audit.repeats)
    confirmed = audit_design.confirm(play, dropped, spare, audit.repeats)
    run_id, checkpoint = audit.run_id, audit.checkpoint
    rule_parser.copy_without(
        folder.inventory(run_id, checkpoint),
        folder.pruned(run_id, checkpoint),
        dropped,
        audit.by_section,
    )
    earlier = [
        {
            rule.id
            for rule in rule_parser.split(
                inventory.texts(folder.inventory(run_id, t)), audit.by_section
            )
        }
        for t in range(checkpoint + 1)
    ]
    loaded = runtime.environment.loads_instructions
    found = [
        {
            "path": rule.path,
            "text": rule.text,
            "effect_points": 100 * effect.estimate.value,
            "effect_interval": [100 * effect.estimate.low, 100 * effect.estimate.high],
            "verdict": effect.verdict,
            "tested": effect.tested,
            "in_pruned": number not in dropped,
            "since_checkpoint": max(
                (t + 1 for t, ids in enumerate(earlier) if rule.id not in ids), default=0
            ),
            "tokens": rule.tokens,
            "in_every_prompt": loaded and rule.path.lower() in inventory.INSTRUCTION_FILES,
        }
        for number, (rule, effect) in enumerate(zip(listed, effects, strict=True))
    ]
    summary = audit.model_dump() | {
        "items": len(used),
        "episodes": len(play.played),
        "noise_points": noise and 100 * noise,
        "confirmation": confirmed and asdict(confirmed),
        "rules": found,
    }
    files.write_rows(folder.findings("audits", run_id, f"{checkpoint:03}"), [summary])
