from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.arguments import AsJson
from plasticity.cli.output import show, show_json, show_table
from plasticity.report.text import wording


def fit(
    curves: Annotated[Path, typer.Argument(metavar="CURVES.csv", help="One row a checkpoint.")],
    bootstrap: Annotated[
        bool, typer.Option("--bootstrap", help="Add an interval for P_sat: 2 s for each run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Judge anyone's curves. Columns: run_id, checkpoint, learning_cost_usd, wins, games."""
    from plasticity.api import fit as api

    results = api.fit(curves, bootstrap)
    if as_json:
        show_json(results)
    else:
        show_table(wording.VERDICT_COLUMNS, map(wording.verdict_cells, results))
        show(wording.P_SAT_WARNING)
