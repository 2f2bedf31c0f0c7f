"""The whole product on one small study: run, diagnose, audit and report."""

from pathlib import Path

from plasticity.cli import reading, rules, running
from plasticity.cli.output import say

STUDY = Path(__file__).with_suffix(".toml")
LEARNER = "demo_learner_1"
AUDITED_ITEMS = 20


def demo(out: running.Out = Path("results/demo")) -> None:
    """Run a small Hex study with the scripted learner. It needs no key."""
    from plasticity.experiments.audit import Audit
    from plasticity.runtime.context import open_runtime

    say("A scripted learner plays Hex, beside a control that sees no games. Dollars are simulated.")
    prepare(out)
    running.run_study(STUDY, out)
    rules.diagnose(out, run=[LEARNER])
    with open_runtime(out) as runtime:
        last = runtime.study.checkpoints
        audit = Audit(
            run_id=LEARNER, checkpoint=last, items=AUDITED_ITEMS, repeats=1, by_section=True
        )
        rules.carry_out(runtime, audit)
    reading.report([out])


def prepare(out: Path) -> None:
    """The server's first start leaves a core free, and the demo will need all of this."""
    from concurrent.futures import ThreadPoolExecutor
    from importlib import import_module

    from plasticity.config.loader import load_study
    from plasticity.flows import server
    from plasticity.learning.checkpoint import SPLITS
    from plasticity.runtime.context import open_runtime

    with open_runtime(out, study := load_study(STUDY)) as runtime, ThreadPoolExecutor(2) as pool:
        server.launch()
        say("Compiling the opponent and finding openings, while the Prefect server starts.")
        list(pool.map(lambda split: runtime.draws.episodes("", study.checkpoints, split), SPLITS))
        compiling = pool.submit(import_module, "plasticity.engines.hex.solver")
        runtime.draws.for_audit(AUDITED_ITEMS)
        compiling.result()
