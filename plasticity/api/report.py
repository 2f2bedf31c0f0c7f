"""Work out the verdicts, and write the report."""

from dataclasses import dataclass
from pathlib import Path

from plasticity.api.observer import SILENT, Observer
from plasticity.report import page, review
from plasticity.results.game_records import write_games
from plasticity.results.study import StudyResults, read_results
from plasticity.store.database import reading_all


@dataclass(frozen=True)
class Report:
    results: StudyResults
    page: Path
    # How far the scorer agrees with the user's own verdicts, if those were given.
    agreement: review.Agreement | None


def report(
    folders: list[Path],
    games: Path | None = None,
    answers: Path | None = None,
    verdicts: Path | None = None,
    observer: Observer = SILENT,
) -> Report:
    with reading_all(folders) as db:
        results, path = read_results(db), folders[0] / "report.html"
        agreement = review.agreement(db, verdicts) if verdicts else None
        page.write(db, results, path, [agreement.text()] if agreement else [])
        if answers:
            review.write_answers(db, answers)
        if games:
            observer.notify(f"Wrote {write_games(db, games)} games to {games}")
    return Report(results, path, agreement)
