"""Keep a deployment to its own parameters. A study file is code, and runs with the owner's keys."""

import json
import os

from prefect.runtime import deployment

from plasticity.core.errors import BadInput

# `serve` sets this for its runs, so that editing the deployment changes nothing either.
SERVED = "PLASTICITY_SERVED"


def refuse_others(**given: object) -> None:
    """Refuse a run that was started with other parameters than its deployment has."""
    if not deployment.id:
        return
    own = json.loads(os.environ[SERVED]) if SERVED in os.environ else deployment.parameters
    # Every parameter that has a default is off or empty by default.
    if changed := [
        name for name, value in given.items() if (value or None) != (own.get(name) or None)
    ]:
        raise BadInput(
            f"This run has another `{changed[0]}` than its deployment was made with, so it was"
            " refused. To use other parameters, make another deployment."
        )
