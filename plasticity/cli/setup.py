"""Commands for before a run."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.output import AsJson, StudyFile, say, show, show_json, show_table, typed
from plasticity.core.errors import BadInput

TEMPLATE = Path(__file__).parent / "study.toml.j2"
FIRST_KEYS: dict[str, dict[str, str]] = {
    "cases": {"file": "cases.csv", "input": "text", "label": "label"},
    "tasks": {"folder": "tasks"},
}


def init(
    kind: Annotated[str, typer.Argument(help="Such as hex, go, cases, or tasks for coding.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = Path("study.toml"),
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Your spreadsheet of cases.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Its sheet, if it has several.")] = None,
) -> None:
    """Write a commented study file for an environment."""
    import jinja2

    from plasticity.core.environment import environment_class

    environment = environment_class(kind)
    if out.exists():
        raise BadInput(f"{out} exists, and is left as it is. Name another file with --out.")
    keys: dict[str, object] = dict(FIRST_KEYS.get(kind, {}))
    if source and kind != "cases":
        raise BadInput("--from takes a spreadsheet of cases: plasticity init cases --from FILE")
    if source:
        from plasticity.engines.cases.proposal import propose

        keys = {"file": os.path.relpath(source, out.parent), **propose(source, sheet)}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
    text = jinja2.Template(TEMPLATE.read_text(encoding="utf-8"), trim_blocks=True).render(
        kind=kind, keys=lines, environment=environment
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8")
    if source:
        show("Check these columns, and change them in the file if they are wrong:")
        show("\n".join(f"  {line}" for line in lines[1:]))
        if keys.get("id_column") == "":
            show("The column of identifiers has repeats, so cases go by their number instead.")
        try:
            show_cases(out)
        except BadInput as error:
            raise BadInput(f"Wrote {out}, but it cannot run yet.\n{error}") from None
    wanted = "your model" if source or not environment.own_cases else f"your model and {kind}"
    say(f"Wrote {out}. Name {wanted} in it, then run: plasticity plan {typed(out)}")


def show_cases(path: Path) -> None:
    from plasticity.config.loader import load_study
    from plasticity.engines.cases.environment import Cases

    study = load_study(path)
    cases = study.environment
    assert isinstance(cases, Cases)
    if cases.loaded.classes:
        show_table(["label", "cases"], cases.loaded.classes.most_common())
    else:
        show("The labels hardly repeat. If other wordings are right too, choose another scorer.")
    warnings = cases.review(study.seed)
    pools = ", ".join(f"{len(p)} {split}" for split, p in cases.pools(study.seed).items() if p)
    show(
        f"{len(cases.cases()):,} cases: {pools}. The id cases are held out, and the final ones"
        " sealed."
    )
    for warning in warnings:
        say(f"Warning: {warning}")


def plan(
    study: StudyFile,
    pilot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier folder to take rates from.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the bill, the time, and the smallest gain that the study could detect."""
    from plasticity.config.loader import load_study
    from plasticity.experiments.plan import make_plan
    from plasticity.runtime.preflight import check_given

    check_given(settings := load_study(study))
    made = make_plan(settings, pilot)
    if as_json:
        show_json(asdict(made))
    else:
        show(made.text())
