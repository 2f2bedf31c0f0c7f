"""Play the tasks with the instructions and without, and check every episode against every rule."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plasticity.analysis import compliance, paired_test
from plasticity.analysis.curve import Floats
from plasticity.comparing.pairs import Test, blank, compare
from plasticity.comparing.sides import Side
from plasticity.core.records import Episode, Variant
from plasticity.core.terms import Purpose
from plasticity.experiments.audit import AuditPlan
from plasticity.experiments.compliance import checking
from plasticity.experiments.compliance.checks import Check
from plasticity.inventory.rule_parser import Rule
from plasticity.play.player import Player
from plasticity.results.compliance import CheckedBy, Example, RuleCompliance
from plasticity.runtime.context import Runtime
from plasticity.runtime.executor import Step, complete
from plasticity.storage import comparisons, journal
from plasticity.util import files

SHOWN_CHARACTERS = 4000


def conduct(runtime: Runtime, player: Player, plan: AuditPlan, checks: Mapping[int, Check]) -> None:
    folder, checkpoint, every = player.folder, plan.checkpoint, plan.rules(player.folder)
    rules = {number: every[number] for number in plan.audited(folder) if every[number].lines}
    with_file, without = play_sides(player, plan)
    played = [
        e
        for side in (with_file, without)
        for item in side
        for e in item
        if player.score(e) is not None
    ]
    judged = {number: rule.text for number, rule in rules.items() if number not in checks}
    results: dict[Episode, dict[int, float]] = {}
    for episode in played:
        work = checking.work_of(journal.read(folder.journal(episode)))
        results[episode] = checking.by_script(runtime, checks, work)
    if judged:
        asks = {
            episode: partial(checking.by_judge, episode=episode, rules=judged) for episode in played
        }
        steps = [Step("judge-rules", f"judge {e.episode}", "audit", ask) for e, ask in asks.items()]
        complete(player.executor, player.stop, steps)
        for episode, ask in asks.items():
            # The reply is in its journal now, so this costs nothing.
            results[episode] |= ask(runtime)

    def followed(side: Side) -> Floats:
        return np.array(
            [[[results.get(e, {}).get(n, np.nan) for e in item] for item in side] for n in rules]
        )

    ours, theirs = followed(with_file), followed(without)
    found, p_values = compliance.findings(ours, theirs), compliance.p_values(ours, theirs)
    rows = (
        RuleCompliance(
            run_id=checkpoint.run_id,
            checkpoint=checkpoint.number,
            **about(rule),
            finding=found[row],
            checked_by=checked_by(checks.get(number)),
            followed_with=int(np.nansum(ours[row])),
            applied_with=int(np.isfinite(ours[row]).sum()),
            followed_without=int(np.nansum(theirs[row])),
            applied_without=int(np.isfinite(theirs[row]).sum()),
            p_value=float(p_values[row]),
            examples=examples(player, with_file, ours[row]),
        ).model_dump(mode="json")
        for row, (number, rule) in enumerate(rules.items())
    )
    files.write_rows(
        folder.findings("compliance", checkpoint.run_id, f"{checkpoint.number:03}"), rows
    )


def about(rule: Rule) -> dict[str, Any]:
    return {"path": rule.path, "line": rule.line, "text": rule.text, "tokens": rule.tokens}


def play_sides(player: Player, plan: AuditPlan) -> tuple[Side, Side]:
    """Play both sides, and save the paired test of their scores and costs."""
    checkpoint, refs = plan.checkpoint, plan.draw(player.draws)

    def side(variant: Variant, name: str) -> Side:
        start = f"compliance_{checkpoint.number:03}_{name}"
        return [
            [
                Episode.of(
                    checkpoint,
                    Purpose.AUDIT,
                    f"{start}_{player.draws.item(ref).id}_{repeat + 1}",
                    variant=variant,
                    item=ref.repeated(repeat),
                    side=name,
                )
                for repeat in range(plan.repeats)
            ]
            for ref in refs
        ]

    with tempfile.TemporaryDirectory() as nothing:
        without = side(player.variant(checkpoint.run_id, Path(nothing)), "without")
    with_file = side(player.variant_at(checkpoint), "with")
    design = replace(paired_test.CASES, max_pairs=len(refs), is_sequential=False)
    name = f"{checkpoint.number:03}_{len(refs)}_{plan.repeats}"
    attempt = len(comparisons.read_all(player.folder, "compliance")) + 1
    labels = {"a": "no instructions", "b": "your instructions", "attempt": attempt}
    compare(
        player,
        design,
        [Test(blank(checkpoint, "compliance", name, design, **labels), without, with_file)],
    )
    return with_file, without


def checked_by(check: Check | None) -> CheckedBy:
    if not check:
        return "model-labelled"
    return "model-written script" if check.model_written else "script"


def examples(player: Player, side: Sequence[Sequence[Episode]], followed: Floats) -> list[Example]:
    """Save the first patch that follows the rule, and the first that breaks it."""
    found = []
    for value in (1, 0):
        for item, repeat in np.argwhere(followed == value)[:1]:
            episode, folder = side[item][repeat], player.folder
            patch = checking.work_of(journal.read(folder.journal(episode)))["PATCH"]
            task = str(player.draws.item(episode.item).data["id"])
            path = (
                folder.root
                / "patches"
                / episode.run_id
                / f"{episode.checkpoint:03}-{task}-{repeat + 1}.diff"
            )
            files.write_whole(path, patch)
            file = path.relative_to(folder.root).as_posix()
            found.append(
                Example(followed=bool(value), task=task, file=file, patch=patch[:SHOWN_CHARACTERS])
            )
    return found
