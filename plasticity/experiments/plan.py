"""Estimate what a study will cost, how long it will take, and what it could detect."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from plasticity.analysis import power
from plasticity.config.prices import Tariff
from plasticity.config.settings import Adviser, ModelSettings, Study
from plasticity.core.errors import BadInput
from plasticity.core.records import Usage
from plasticity.core.terms import Checkpoint, Split
from plasticity.learning.selection.protocol import RULES
from plasticity.models import prices
from plasticity.models.client import APIS
from plasticity.results.runs import Run
from plasticity.storage.draws import planned
from plasticity.storage.layout import Folder
from plasticity.storage.manifest import Manifest
from plasticity.store.database import reading
from plasticity.store.tables import fetch, fetch_values, read_sql, rows
from plasticity.util.formatting import dollars

# Learners in the public reproduction gained about this much, so a study should be able to see it.
USUAL_GAIN_POINTS = 25


@dataclass(frozen=True)
class Work:
    """What one episode, or one checkpoint's reflection, takes on average."""

    calls: float
    seconds: float
    input: float
    cached: float
    output: float

    def usd(self, tariff: Tariff, caching: bool) -> float:
        total = round(self.input / self.calls)
        cached = round(self.cached / self.calls) if caching else 0
        call = Usage(
            input_tokens=total,
            cached_input_tokens=cached,
            cache_write_tokens=total - cached if caching and tariff.price.cache_write else 0,
            output_tokens=round(self.output / self.calls),
        )
        return self.calls * prices.billed_usd(tariff, call)

    def text(self) -> str:
        return (
            f"{self.calls:.1f} calls, {self.seconds:.0f} s, {self.input:,.0f} input tokens "
            f"({self.cached:,.0f} of them cached) and {self.output:,.0f} output tokens"
        )


# Guesses, sized so that a checkpoint costs what the public reproduction paid with Sonnet.
USUAL_EPISODE = Work(calls=7, seconds=70, input=30_000, cached=22_000, output=2_500)
USUAL_REFLECTION = Work(calls=10, seconds=240, input=140_000, cached=115_000, output=12_000)
CODING_AGENT_TOKENS = 15_000
USUAL_JUDGEMENT = Work(calls=1, seconds=5, input=600, cached=0, output=150)


@dataclass(frozen=True)
class Plan:
    episodes: int
    reflections: int
    billed_usd: float
    billed_usd_range: tuple[float, float]
    budget_usd: float
    simulated: bool
    hours: float
    detectable_gain_points: float | None
    assumptions: list[str]
    warnings: list[str]


def make_plan(study: Study, pilot: Path | None) -> Plan:
    environment, span = study.environment, range(study.checkpoints + 1)
    episode, reflection, variance = measured(pilot, study) if pilot else guessed(study)
    episodes = sum(planned(study, t) for t in span)
    tariffs = {name: tariff_of(condition.model) for name, condition in study.conditions.items()}
    billed = study.lineages * sum(
        episodes * episode.usd(tariffs[name], condition.model.cache)
        + study.checkpoints
        * condition.learner.may_call_a_model
        * reflection.usd(tariffs[name], condition.model.cache)
        for name, condition in study.conditions.items()
    )
    trials = advice = 0
    for name, condition in study.conditions.items():
        rounds, selection = study.lineages * study.checkpoints, condition.selection
        played = rounds * RULES[selection.rule].usual_trials(selection)
        advised = rounds * sum(map(selection.has, get_args(Adviser)))
        billed += played * episode.usd(tariffs[name], condition.model.cache)
        billed += advised * reflection.usd(tariffs[name], condition.model.cache)
        trials, advice = trials + played, advice + advised
    runs = len(study.runs())
    if environment.is_judged():
        judge = study.judge or next(iter(study.conditions.values())).model
        billed += runs * episodes * USUAL_JUDGEMENT.usd(tariff_of(judge), caching=False)
    work_s = runs * (episodes * episode.seconds + study.checkpoints * reflection.seconds)
    work_s += trials * episode.seconds + advice * reflection.seconds
    chain_s = len(span) * episode.seconds + study.checkpoints * reflection.seconds
    repeat = environment.held_out == "fixed" and environment.traits.scored_split is Split.ID
    scored = environment.traits.scored_split
    games = [environment.size(scored) if repeat else planned(study, t, [scored]) for t in span]
    gain = power.detectable_points(games, variance, repeat)
    doubt = 1.5 if pilot else 3
    source = f"As in {pilot}" if pilot else "A guess, which --pilot would replace"
    plan = Plan(
        episodes=runs * episodes + trials,
        reflections=runs * study.checkpoints,
        billed_usd=billed,
        billed_usd_range=(billed / doubt, billed * doubt),
        budget_usd=study.budget_usd,
        simulated=study.simulated,
        hours=max(work_s / study.concurrency, chain_s) / 3600,
        detectable_gain_points=gain,
        assumptions=[
            f"{source}: an episode takes {episode.text()}. A reflection takes {reflection.text()}.",
            *dict.fromkeys(
                f"{study.conditions[name].model.name} costs {dollars(t.price.input)} for a million "
                f"input tokens and {dollars(t.price.output)} for output (source: {t.source})."
                for name, t in tariffs.items()
            ),
            (
                f"One episode's score varies by {100 * variance**0.5:.0f} points, and half of the"
                " gain comes in the first fifth of the study."
            ),
        ],
        warnings=[],
    )
    return replace(plan, warnings=warnings(study, plan))


def guessed(study: Study) -> tuple[Work, Work, float]:
    scale = study.environment.traits.usual_calls / USUAL_EPISODE.calls
    episode = Work(*(scale * value for value in vars(USUAL_EPISODE).values()))
    if any(each.harness.coding_agent for each in study.conditions.values()):
        return with_own_prompt(episode), with_own_prompt(USUAL_REFLECTION), 0.25
    return replace(episode, cached=0) if episode.calls < 2 else episode, USUAL_REFLECTION, 0.25


def with_own_prompt(work: Work) -> Work:
    """Add the instructions and tools that a coding agent sends with every call."""
    return replace(
        work,
        input=work.input + work.calls * CODING_AGENT_TOKENS,
        cached=work.cached + (work.calls - 1) * CODING_AGENT_TOKENS,
    )


def measured(pilot: Path, study: Study) -> tuple[Work, Work, float]:
    with reading(pilot) as db:
        found = {row.pop("reflecting"): row for row in rows(db, read_sql("queries/pilot_work"))}
        [variance] = fetch_values(db, "pilot_variance")
        games = {run.game for run in fetch(db, Run, "runs")}
    if study.environment.kind not in games or False not in found:
        raise BadInput(f"{pilot} has no finished {study.environment.kind} episode to go by.")
    episode, reflection, usual_variance = guessed(study)
    known = {kind: {k: v for k, v in row.items() if v is not None} for kind, row in found.items()}
    return (
        replace(episode, **known[False]),
        replace(reflection, **known.get(True, {})),
        variance or usual_variance,
    )


def episode_usd(folder: Folder, manifest: Manifest, checkpoint: Checkpoint) -> tuple[float, str]:
    """Estimate the cost of one more episode of a checkpoint, and say what that rests on."""
    with reading(folder.root) as db:
        [usd] = fetch_values(db, "episode_cost", **vars(checkpoint))
    if usd is not None:
        return usd, "going by this checkpoint's episodes"
    tariff = manifest.tariffs[manifest.study.runs()[checkpoint.run_id]]
    return guessed(manifest.study)[0].usd(tariff, caching=True), "a guess that can be off threefold"


def tariff_of(model: ModelSettings) -> Tariff:
    """Look up a model's prices. A key is sent if there is one, but it is not required."""
    key = os.environ.get(model.key_variable or "", "").strip()
    return prices.find_tariff(model, APIS[model.api].headers(key if key.isascii() else None))


def warnings(study: Study, plan: Plan) -> list[str]:
    found = study.environment.review(study.seed)
    if (
        plan.detectable_gain_points or 100
    ) > USUAL_GAIN_POINTS and not study.environment.traits.own_cases:
        found.append(
            "This study is too small to answer its question: it would often miss a real gain of "
            f"{USUAL_GAIN_POINTS} points. Play more held-out episodes, above all at checkpoint 0 "
            '(baseline_multiple), on new items (held_out = "fresh"), or for more checkpoints.'
        )
    if plan.billed_usd > study.budget_usd:
        share = study.budget_usd / plan.billed_usd
        found.append(f"The budget would run out about {share:.0%} of the way through.")
    if len(study.conditions) > 1 and study.lineages < 3:
        found.append("With fewer than 3 lineages each, conditions can hardly be told apart.")
    return found
