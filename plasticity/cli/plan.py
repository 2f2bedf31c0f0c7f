from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.arguments import AsJson, StudyFile
from plasticity.cli.output import show, show_json
from plasticity.util.formatting import dollars


def plan(
    study: StudyFile,
    pilot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier folder to take rates from.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the bill, the time, and the smallest gain that the study could detect."""
    from plasticity.api import plan as api

    made = api.plan(study, pilot)
    if as_json:
        return show_json(made)
    (low, high), gain = map(dollars, made.billed_usd_range), made.detectable_gain_points
    bill, budget = dollars(made.billed_usd, made.simulated), dollars(made.budget_usd)
    show(f"{made.episodes:,} episodes and {made.reflections:,} reflections.")
    show(f"Likely bill: {bill} ({low} to {high}). The budget is {budget}.")
    show(f"Likely time: {made.hours:.1f} hours.")
    show(
        "Smallest gain that one lineage detects with 80% power:"
        f" {f'{gain:.0f} points' if gain else 'none'}."
    )
    if made.final_usd is not None:
        found = made.final_detectable_gain_points
        show(
            f"`plasticity final` would add about {dollars(made.final_usd)}, for"
            f" {dollars(made.billed_usd + made.final_usd, made.simulated)} in all. The smallest"
            f" gain that it detects: {f'{found:.0f} points' if found else 'none'}."
        )
    show(
        f"To tell apart two conditions that differ by {made.condition_gap_points:.0f} points, each"
        f" needs {made.lineages_needed or 'more than 100'} lineages."
    )
    show("\n".join(["\nAssumptions:", *(f"- {line}" for line in made.assumptions)]))
    for warning in made.warnings:
        show(f"\nWarning: {warning}")
