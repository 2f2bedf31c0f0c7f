"""Estimate a study before it is run."""

from pathlib import Path

from plasticity.config.source import StudySource, load_study
from plasticity.experiments.plan import Plan, make_plan
from plasticity.runtime.preflight import check_given
from plasticity.storage import start_prompts


def plan(source: Path | StudySource, pilot: Path | None = None) -> Plan:
    check_given(study := load_study(source))
    study = start_prompts.fitted(study)
    return make_plan(study, pilot)
