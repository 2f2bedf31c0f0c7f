"""Held-out results on a team's cases. `before` is the first checkpoint, and `after` the last."""

from dataclasses import dataclass
from functools import partial

from plasticity.store.tables import Database, fetch


@dataclass(frozen=True)
class Version:
    checkpoint: int
    score: float
    cases: int
    usd_per_case: float | None
    tokens_per_case: float | None
    harm_per_100: float | None


@dataclass(frozen=True)
class Category:
    category: str
    cases: int
    harm: float | None
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Confusion:
    label: str
    answer: str | None
    before: int
    after: int


@dataclass(frozen=True)
class Answers:
    checkpoints: list[Version]
    categories: list[Category]
    confusions: list[Confusion]
    # Costly categories that fell while the total rose.
    fallen: list[Category]
    evaluation_usd: float
    judge_usd: float


def answers(db: Database, run_id: str) -> Answers | None:
    if not (versions := fetch(db, Version, "case_versions", run_id=run_id)):
        return None
    categories = fetch(db, Category, "case_categories", run_id=run_id)
    harms = sorted(row.harm for row in categories if row.harm is not None)
    # Where no harm is given, no category is known to be cheap.
    fallen = [
        row
        for row in categories
        if versions[-1].score > versions[0].score
        if row.before is not None and row.after is not None and row.after < row.before
        if not harms or (row.harm or 0) >= harms[len(harms) // 2]
    ]
    confusions = fetch(db, Confusion, "case_confusions", run_id=run_id)
    known = partial(Answers, versions, categories, confusions, fallen)
    return fetch(db, known, "measuring_cost", run_id=run_id)[0]
