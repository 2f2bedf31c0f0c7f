"""Estimate a study before it is run."""

from pathlib import Path

from plasticity.config.loader import load_study
from plasticity.experiments.plan import Plan, make_plan
from plasticity.runtime.preflight import check_given


def plan(study_file: Path, pilot: Path | None = None) -> Plan:
    check_given(study := load_study(study_file))
    return make_plan(study, pilot)
