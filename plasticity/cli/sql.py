from typing import Annotated

import typer

from plasticity.cli.arguments import AsJson, StudyFolder
from plasticity.cli.output import show_json, show_table


def sql(
    folder: StudyFolder,
    query: Annotated[str, typer.Argument(help='Such as "SELECT * FROM checkpoints".')],
    as_json: AsJson = False,
) -> None:
    """Query the study's views with DuckDB's SQL."""
    from plasticity.api import query as api

    names, rows = api.sql(folder, query)
    if as_json:
        show_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        show_table(names, rows)
