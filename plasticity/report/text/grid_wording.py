"""The table with a row for each condition and game, and the matrix of transfer."""

from plasticity.report.curves import title_of
from plasticity.report.text import race_wording, wording
from plasticity.report.text.wording import Table
from plasticity.results.grid import ConditionResult, Score, condition_results
from plasticity.results.runs import Run
from plasticity.results.study import StudyResults
from plasticity.results.transfer import Transfer, transfers
from plasticity.util.formatting import counted, dollars, figure
from plasticity.util.grouping import grouped

NOTE = (
    "Intervals are {:g}%. With several lineages, scores and costs are means, and the gain is"
    " pooled."
    " Rates for each $1,000 are given only where the agent learned. A difference between"
    " conditions is in the score at the end, and is corrected for the number of pairs compared."
)
AGAIN = {"learned": "yes", "got_worse": "it gets worse", "no_reliable_change": "not shown"}
TRANSFER_NOTE = (
    "Each cell is the difference in points, with its 90% interval, between the row's inventory and"
    " what it is compared with. Each has its own chance of a false alarm."
)


def note(rows: list[ConditionResult]) -> str:
    return NOTE.format(rows[0].run.confidence)


def score(value: Score | None, row: ConditionResult) -> str:
    if not value:
        return ""
    return f"{value.points:.0f}%" if row.lineages[1:] else wording.share(value.wins, value.games)


def table(rows: list[ConditionResult], simulated: bool) -> Table:
    has_games = len({title_of(row.run) for row in rows}) > 1
    baselines = {row.baseline for row in rows}
    against = f'minus "{next(iter(baselines))}"' if len(baselines) == 1 else "minus the baseline"
    is_research = not all(row.run.own_cases for row in rows)
    header = ["game" if is_research else "study", "condition", "lineages", "verdict", "start"]
    header += [
        "end",
        "gain, points",
        "would it again?",
        "learning cost" + (", simulated" if simulated else ""),
    ]
    header += ["inherited cost", "1,000 answers cost", "plasticity (per $1,000)"]
    header += ["P_sat (per $1,000)", against]
    body = [[title_of(row.run) if has_games else "", *cells(row)] for row in rows]
    return wording.without_empty_columns(("Each condition", header, body))


def cells(row: ConditionResult) -> list[str]:
    run, gap = row.run, row.from_baseline
    rates = (row.plasticity, row.p_sat)
    return [
        run.condition,
        str(len(row.lineages)) if row.lineages[1:] else "",
        wording.VERDICTS[row.verdict],
        *(score(row.start, row), score(row.end, row)),
        wording.spread(row.gain_points, row.gain_interval),
        AGAIN[row.pooled.method_verdict] if row.pooled else "",
        dollars(row.learning_cost_usd),
        dollars(run.inherited_cost_usd) if run.learned_on else "",
        "" if row.usd_per_case is None else dollars(1000 * row.usd_per_case),
        *("" if rate is None or run.own_cases else figure(rate) for rate in rates),
        wording.spread(gap.points, gap.interval) if gap else "",
    ]


def origin(run: Run) -> str:
    if run.learned_on:
        return f"{run.learned_on}, by {run.learned_by}"
    start = run.setting("start_from")
    return "nothing" if start in (None, "none") else str(start)


def tested_on(each: Transfer) -> str:
    later = ", mean of later checkpoints" if each.while_learning else ""
    return f"{each.heir.game_and_size}, by {each.heir.model}{later}"


def transfer_table(transfers: list[Transfer]) -> Table:
    columns = list(dict.fromkeys(map(tested_on, transfers)))
    rows = grouped(transfers, lambda t: (origin(t.heir), t.heir.inherited_cost_usd, rival_of(t)))
    body = []
    for (learned_on, usd, rival), own in rows.items():
        gaps = grouped(own, tested_on)
        shown = (
            "; ".join(
                wording.spread(t.difference.points, t.difference.interval) for t in gaps[name]
            )
            for name in columns
        )
        body.append([learned_on, dollars(usd) if usd is not None else "", rival, *shown])
    header = ["learned on", "learning cost", "compared with", *(f"tested on {c}" for c in columns)]
    return "Transfer and forgetting", header, body


def rival_of(each: Transfer) -> str:
    other = "" if each.rival.model == each.heir.model else f", played by {each.rival.model}"
    return origin(each.rival) + other


def transfer_headline(transfers: list[Transfer]) -> str:
    helped = sum(each.difference.interval[0] > 0 for each in transfers)
    harmed = sum(each.difference.interval[1] < 0 for each in transfers)
    return (
        f"Of {counted(len(transfers), 'test')} of an inventory from another study, {helped} found"
        f" that it did better, {harmed} that it did worse, and {len(transfers) - helped - harmed}"
        " no reliable difference."
    )


def main_tables(found: StudyResults, baseline: str | None = None) -> list[Table]:
    """Return the tables that a summary of several results cannot do without."""
    rows, carried = condition_results(found, baseline), transfers(found)
    tables = [transfer_table(carried)] if carried else []
    if rows and found.has_several_results:
        tables.append(table(rows, found.money.simulated))
    if found.is_one_comparison and len(found.compared) > 1:
        tables.append(race_wording.table(found.compared, found.compared_answers))
    return tables
