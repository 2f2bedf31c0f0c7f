"""Studies of made-up tickets for the paired test. Each takes one plain chat request."""

import json

from tests.support.studies import cli_here, table, tickets, write

ATLAS = 'When a case mentions "atlas", answer Partners.\n'
VOUCHER = 'When a case mentions "voucher", answer Fraud.\n'


def ticket_study(home, url, count=90, environment=None, **changes):
    cases = tickets(home / "cases.csv", count, marked=True) | (environment or {})
    changes = {"actor": {"tools": False}, "learner": {"kind": "history"}} | changes
    return write(home / "study.toml", table(url, environment=cases, **changes))


def compared(study, a, b, *flags, out="ab", status=0):
    done = cli_here(
        "compare", study, a, b, "--out", out, "--json", *flags, status=status, cwd=study.parent
    )
    return json.loads(done.stdout) if done.stdout else done.stderr


def reported(folder):
    return json.loads(cli_here("report", folder, "--json").stdout)
