"""Commands that only read. They cost nothing, and work while a study runs."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.output import AsJson, StudyFolder, say, show, show_json, show_table
from plasticity.report.text import wording
from plasticity.report.text.wording import dollars


def status(folder: StudyFolder, as_json: AsJson = False) -> None:
    """Show progress, spend, and score against learning cost."""
    from plasticity.results.status import status_of

    state = status_of(folder)
    if as_json:
        show_json(state)
        return
    for run in state["runs"]:
        simulated = " (simulated)" if run["simulated"] else ""
        show(f"{run['run_id']}: {run['checkpoints_completed']} of {run['rounds'] + 1} checkpoints")
        show_table(
            [
                "checkpoint",
                f"learning cost{simulated}",
                "train",
                "ID",
                "OOD",
                "forfeits",
                "faults",
                "reflection",
            ],
            (
                [
                    row["checkpoint"],
                    dollars(row["learning_cost_usd"]),
                    *(wording.score(row, split, run) for split in ("train", "id", "ood")),
                    row["unfinished_games"],
                    row["faulted_games"],
                    {True: "accepted", False: "rejected", None: ""}[row["reflection_accepted"]],
                ]
                for row in run["checkpoints"]
            ),
        )
    show(wording.bill(state))
    show(f"State: {state['state']}." + (f" {state['stopped']}" if state["stopped"] else ""))


def sql(
    folder: StudyFolder,
    query: Annotated[str, typer.Argument(help='Such as "SELECT * FROM checkpoints".')],
    as_json: AsJson = False,
) -> None:
    """Query the study's views with DuckDB's SQL."""
    from plasticity.store.database import reading
    from plasticity.store.queries import user_rows

    with reading(folder) as db:
        names, rows = user_rows(db, query)
    if as_json:
        show_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        show_table(names, rows)


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="One study or several.")],
    games: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write each game as SGF or PGN.")
    ] = None,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each case's answer as CSV.")
    ] = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That CSV with your verdicts, to compare.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the verdicts, and write report.html into the first folder."""
    from plasticity.report import page, review
    from plasticity.report.text import case_wording, summary
    from plasticity.results import game_records, study
    from plasticity.store.database import reading_all

    with reading_all(folders) as db:
        found = study.gather(db)
        path = folders[0] / "report.html"
        agreement = review.agreement(db, verdicts) if verdicts else None
        notes = [agreement.text()] if agreement else []
        page.write(db, found, path, notes)
        if answers:
            review.write_answers(db, answers)
        if games:
            say(f"Wrote {game_records.write_games(db, games)} games to {games}")
    if as_json:
        show_json(
            found.as_json() | {"agreement": agreement and asdict(agreement), "report": str(path)}
        )
    else:
        show("\n\n".join([*summary.paragraphs(found), *notes]))
        if len(found.lineages) == 1 and found.lineages[0].answers:
            for title, header, body in case_wording.tables(found.lineages[0].answers):
                show(f"\n{title}")
                show_table(header, body)
    say(f"The report is {path}")


def fit(
    curves: Annotated[Path, typer.Argument(metavar="CURVES.csv", help="One row a checkpoint.")],
    bootstrap: Annotated[
        bool, typer.Option("--bootstrap", help="Add an interval for P_sat: 2 s for each run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Judge anyone's curves. Columns: run_id, checkpoint, learning_cost_usd, wins, games."""
    from plasticity.analysis.curve_file import read_curves
    from plasticity.analysis.verdict import judge

    results = [judge(run_id, c, bootstrap=bootstrap) for run_id, c in read_curves(curves).items()]
    if as_json:
        show_json([asdict(result) for result in results])
    else:
        show_table(wording.VERDICT_COLUMNS, map(wording.verdict_cells, results))
        show(wording.P_SAT_WARNING)
