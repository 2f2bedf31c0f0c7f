"""What `--json` prints. The keys come from a list that the tests check against real output."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from docs.generate import views
from docs.generate.markdown import document, table

HERE = Path(__file__).parent
SHAPES = (HERE.parents[1] / "tests/release/json_shapes.txt").read_text(encoding="utf-8")
TEXTS = tomllib.loads((HERE / "json_output.toml").read_text(encoding="utf-8"))
INTRODUCTION = """\
With `--json`, a command prints one JSON value to standard output, and nothing else. A later \
release may add keys, but never removes one or changes its type. A value that is unknown or does \
not apply is `null`. Amounts are in US dollars, scores are in points out of 100, and an interval \
is a list of its lower and upper end. Intervals are 90% unless `confidence` is set, and \
p-values are one-sided.

`plasticity sql --json` prints a list with one object for each row. \
`plasticity audit --method compliance --json` prints a list with one object for each rule, whose \
keys are columns of the view [`compliance`](views.md#compliance)."""


def keys_under(path: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"(?m)^{re.escape(path)}\.(\w+)", SHAPES)))


def type_of(path: str) -> str:
    kinds = set(re.findall(rf"(?m)^{re.escape(path)} (\w+)$", SHAPES)) - {"present"}
    if keys_under(path):
        return "object"
    return " or ".join(sorted(kinds)) or TEXTS["types"][path.rpartition(".")[2]]


def rows(path: str, view: str) -> Iterator[list[str]]:
    meanings = views.meanings(view) | TEXTS["keys"] | TEXTS["objects"][path].get("keys", {})
    for key in keys_under(path):
        place, text = f"{path}.{key}", meanings[key]
        inner = keys_under(place) or keys_under(f"{place}[]")
        if inner and f"{place}[]" not in TEXTS["objects"]:
            text += f" The keys are {', '.join(f'`{name}`' for name in inner)}."
        yield [f"`{key}`", type_of(place), text]


def page() -> str:
    parts = [INTRODUCTION]
    for path, about in TEXTS["objects"].items():
        listed = table(["Key", "Type", "Meaning"], rows(path, about.get("view", "")))
        parts += [about["title"], about["text"], listed]
    return document("JSON output", parts)
