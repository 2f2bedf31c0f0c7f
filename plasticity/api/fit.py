"""Judge learning curves that come from anywhere."""

from pathlib import Path

from plasticity.analysis.curve_file import read_curves
from plasticity.analysis.verdict import Result, judge


def fit(path: Path, bootstrap: bool = False) -> list[Result]:
    return [judge(name, curve, bootstrap=bootstrap) for name, curve in read_curves(path).items()]
