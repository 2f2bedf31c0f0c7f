"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import os
import sys
from typing import Annotated

import typer

from plasticity.cli import controls, demo, doctor, reading, rules, running, setup, sharing, shipping
from plasticity.cli.output import say, show
from plasticity.core.errors import PlasticityError

app = typer.Typer(
    help="Does an agent that keeps notes and tools really learn, and what does a point cost?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(demo.demo, setup.init, doctor.doctor, setup.plan, running.run, reading.status),
    *(reading.report, reading.sql, reading.fit, controls.ablate, controls.replay),
    *(rules.diagnose, rules.audit, shipping.final, shipping.export),
    *(sharing.publish, running.ui, running.serve),
):
    app.command()(command)
app.command("import")(sharing.import_)


def show_version(wanted: bool) -> None:
    if wanted:
        from plasticity.runtime.lease import own_version

        show(f"plasticity {own_version()}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The fits are tiny, and a pool of BLAS threads only slows them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A company's proxy cannot reach this machine's own servers.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [direct, "127.0.0.1", "localhost"]))
    try:
        app(prog_name="plasticity")
    except PlasticityError as error:
        say(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"{error.filename or 'The machine reported an error'}: {error.strerror or error}")
        sys.exit(1)
