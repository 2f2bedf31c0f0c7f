"""The dataset card, written from the data."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

import jinja2
import yaml

from plasticity.datasets.privacy import Scrubber
from plasticity.datasets.traces import FOLDER_FILES
from plasticity.report import charts, page
from plasticity.report.text import wording
from plasticity.results import study
from plasticity.store.tables import SQL, Database, Row, column_types, rows

TEMPLATE = Path(__file__).with_name("card.md.j2")
# Intervals for P_sat take longer than all the rest of a large export.
MOST_BOOTSTRAPS = 8
BOARD_GAMES = {"hex", "go", "chess"}
SECTIONS = ("model", "actor", "reflection", "harness", "selection")


def write(
    db: Database,
    root: Path,
    repo: str,
    counts: Mapping[str, int],
    traced: Mapping[str, int],
    scrubber: Scrubber,
) -> None:
    found = study.gather(db, MOST_BOOTSTRAPS)
    runs = [lineage.run for lineage in found.lineages]
    games, panels = {run["game"] for run in runs}, page.by_condition(found)
    if panels:
        # Text in a picture cannot be scanned later.
        panels = {scrubber.clean(title, "the plot"): series for title, series in panels.items()}
        (root / "curves.png").write_bytes(charts.scores_png(panels, found.money["simulated"]))
    templates = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["text"] = as_text
    body = templates.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        repo=repo,
        found=found,
        runs=runs,
        wording=wording,
        board_games=games & BOARD_GAMES,
        beyond_the_paper=sorted(games - BOARD_GAMES - {"nethack"}),
        has_plot=bool(panels),
        counts=counts,
        columns={view: column_types(db, view) for view in counts},
        meanings=tomllib.loads((SQL / "columns.toml").read_text(encoding="utf-8")),
        phases=rows(db, page.MONEY),
        studies=dict(study_files(runs)),
        tariffs=list(dict.fromkeys(tariffs(runs))),
    )
    header = {
        "pretty_name": ", ".join(dict.fromkeys(run["study"] for run in runs)),
        "tags": [
            "agent-traces",
            "plasticity",
            *(["simulated"] * any(r["simulated"] for r in runs)),
        ],
        "configs": list(configs(counts, traced)),
    }
    text = f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n{body}\n"
    (root / "README.md").write_text(scrubber.clean(text, "the card"), encoding="utf-8")


def as_text(value: object) -> str:
    """Users' and models' words stay words in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|#$])", r"\\\1", " ".join(str(value).split()))


def configs(counts: Mapping[str, int], traced: Mapping[str, int]) -> Iterator[Row]:
    def config(name: str, paths: list[str]) -> Row:
        path = paths[0] if len(paths) == 1 else paths
        return {"config_name": name, "data_files": [{"split": "train", "path": path}]}

    def patterns(folder: str) -> list[str]:
        return [f"{folder}/*.jsonl"] + [f"{folder}/part-*/*.jsonl"] * (
            traced[folder] > FOLDER_FILES
        )

    # The library `datasets` refuses a config with no rows, so an empty table is only a file.
    for view in filter(counts.get, counts):
        yield config(view, [f"data/{view}/*.parquet"]) | (
            {"default": True} if view == "runs" else {}
        )
    games = [folder for folder in traced if folder.startswith("traces/games/")]
    if others := [folder for folder in traced if folder not in games]:
        yield config("trace_viewer", [pattern for folder in others for pattern in patterns(folder)])
    for folder in games:
        yield config(f"traces_{folder.rpartition('/')[2]}", patterns(folder))


def study_files(runs: list[Row]) -> Iterator[tuple[str, str]]:
    """A study file that runs each study again, with its prices as they were frozen."""
    studies: dict[str, dict[str, Row]] = {}
    for run in runs:
        if run["settings"]:
            studies.setdefault(run["study"], {})[run["condition"]] = json.loads(run["settings"])
    for name, conditions in studies.items():
        shared = next(iter(conditions.values()))
        lines = toml_lines({k: v for k, v in shared.items() if not isinstance(v, dict)})
        lines += ["", "[environment]", *toml_lines(shared["environment"])]
        for table in ("goal", "judge"):
            lines += ["", f"[{table}]", *toml_lines(shared[table])] if shared.get(table) else []
        for condition, settings in conditions.items():
            settings["model"]["price"] = settings["tariff"]["price"]
            lines += ["", f"[conditions.{json.dumps(condition)}]"]
            lines += [f"{key}.{line}" for key in SECTIONS for line in toml_lines(settings[key])]
        yield name, "\n".join(lines)


def toml_lines(table: Row) -> list[str]:
    return [
        f"{key} = {{ {', '.join(toml_lines(value))} }}"
        if isinstance(value, dict)
        else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in table.items()
        if value is not None
    ]


def tariffs(runs: list[Row]) -> Iterator[str]:
    for run in runs:
        if tariff := json.loads(run["settings"] or "{}").get("tariff"):
            rates = (
                f"{name} {rate:g}" for name, rate in tariff["price"].items() if rate is not None
            )
            yield f"{run['model']}: {', '.join(rates)} (source: {tariff['source']})"
