from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.arguments import AsJson, Early, Late
from plasticity.cli.output import show, show_json, show_table
from plasticity.report.text import wording


def fit(
    curves: Annotated[
        Path,
        typer.Argument(
            metavar="CURVES.csv", help="A spreadsheet with one row for each checkpoint."
        ),
    ],
    bootstrap: Annotated[
        bool,
        typer.Option(
            "--bootstrap",
            help=(
                "Also compute a bootstrap interval for P_sat, the gain for each $1,000 up to"
                " saturation."
            ),
        ),
    ] = False,
    early: Early = None,
    late: Late = None,
    as_json: AsJson = False,
) -> None:
    """Give a verdict on learning curves from elsewhere.

    The file needs the columns run_id, checkpoint, wins and games.

    Example:
      plasticity fit curves.csv
    """
    from plasticity.api import fit as api

    results = api.fit(curves, bootstrap, api.windows_from(early, late))
    if as_json:
        return show_json(results)
    show_table(wording.VERDICT_COLUMNS, map(wording.verdict_cells, results))
    spans = ((run.windows.late, run.windows.early) for run in results if run.windows)
    for window in dict.fromkeys(spans):
        show("The gain compares {} with {}.".format(*map(wording.checkpoints_in, window)))
    for pooled in dict.fromkeys(filter(None, (run.pooled for run in results))):
        show(f'The condition "{pooled.condition}" {wording.pooled_outcome(pooled)}')
    for run in (run for run in results if run.only_fewer_forfeits):
        show(f"Warning: {run.run_id} {wording.ONLY_FORFEITS}")
    for run in (run for run in results if run.ends_low):
        show(f"Warning: the last checkpoint of {run.run_id} scored well below the ones before it.")
    if all(run.has_costs for run in results):
        show(wording.P_SAT_WARNING)
    else:
        show("Intervals are 90%. The file has no column learning_cost_usd, so no price is given.")
