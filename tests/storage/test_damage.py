"""A damaged or moved folder is repaired, or else the message names the file and the remedy."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import polars
import pytest

from plasticity.api import experiments
from plasticity.api.run import run
from plasticity.core.errors import BadInput, BudgetStop
from plasticity.core.records import Usage
from plasticity.datasets.export import exported
from plasticity.datasets.privacy import Consent
from plasticity.runtime.options import RunOptions
from plasticity.scripted import learner
from plasticity.scripted.messages import Say
from plasticity.util.spreadsheet import read_table
from tests.support.paired import reported, ticket_study
from tests.support.provider import Answer, Raw, in_turn
from tests.support.studies import COMMAND, cli_here, query, value

INLINE = RunOptions(use_prefect=False)


def played(home, provider, **changes):
    run(
        ticket_study(home, provider.url, 30, {"train": 3, "id": 6}, **changes), home / "out", INLINE
    )
    return home / "out"


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.slow
def test_a_deleted_ledger_is_rebuilt_and_the_cap_still_holds(tmp_path, provider):
    out = played(tmp_path, provider)
    parts, spent = reported(out)["bill_parts"], sum(provider.charges)
    assert sum(parts.values()) == pytest.approx(spent)
    assert parts.keys() == {"learning", "unused_training", "measuring"}
    shutil.rmtree(out / "money")
    assert reported(out)["bill_parts"] == pytest.approx(parts)
    shutil.rmtree(out / "money")
    # One call reserves $0.035, which would fit if the first run's bill were forgotten.
    with pytest.raises(BudgetStop):
        played(tmp_path, provider, checkpoints=2, budget_usd=0.034 + spent)
    assert sum(provider.charges) == spent


@pytest.mark.slow
def test_settle_frees_what_the_invoice_shows_was_not_charged(tmp_path, provider):
    dropped = [Answer(breaks="drop")] * 2
    provider.script = lambda prompt: dropped.pop() if dropped else learner.respond(prompt)
    out = played(tmp_path, provider)
    assert reported(out)["possibly_billed_usd"] > 0.06
    assert "2 calls" in cli_here("settle", out, "--invoice", sum(provider.charges)).stdout
    report = reported(out)
    assert (report["possibly_billed_usd"], report["billed_usd"]) == (
        0,
        pytest.approx(sum(provider.charges)),
    )
    assert value(out, "SELECT count(*) FROM calls") == len(provider.charges)
    assert "nothing was changed" in cli_here("settle", out, "--invoice", 5).stdout


@pytest.mark.parametrize("budget_usd", [10, 0.06])
def test_the_provider_is_asked_what_a_broken_call_cost(tmp_path, provider, budget_usd):
    """A call reserves $0.035, so the small budget has room for the next only after the lookup."""
    broken = [Answer(usage=Usage(input_tokens=100, output_tokens=100), breaks="cut")]
    provider.script = lambda prompt: broken.pop() if broken else learner.respond(prompt)
    provider.names_calls = True
    provider.pages["/v1/generation?id=gen-1"] = {"data": {"total_cost": 0.001}}
    out = played(tmp_path, provider, budget_usd=budget_usd, concurrency=1)
    [money] = query(out, "SELECT billed_usd, possibly_billed_usd FROM runs")
    assert list(money.values()) == [pytest.approx(sum(provider.charges)), 0]


@pytest.mark.slow
def test_a_stopped_ablation_of_one_arm_is_unfinished(tmp_path, provider):
    out = played(tmp_path, provider, concurrency=1)
    provider.script = in_turn(Say("Billing"), Raw(401, {"error": "bad key"}))
    with pytest.raises(BadInput):
        experiments.ablate(out, None, None, ["with"], 1, INLINE)
    assert not reported(out)["ablations"][0]["finished"]
    provider.script = learner.respond
    assert experiments.ablate(out, None, None, ["with"], 1, INLINE)[0].finished


def test_a_full_disk_under_the_database_is_named_and_loses_nothing(tmp_path, provider):
    out = played(tmp_path, provider)
    (out / "study.duckdb").unlink()
    done = subprocess.run(
        ["bash", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "-", *COMMAND, "status", out],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "is full" in done.stderr and "Traceback" not in done.stderr
    assert value(out, "SELECT count(*) FROM calls") == len(provider.charges)


def test_an_export_that_was_cut_inside_a_file_can_be_run_again(tmp_path, provider, monkeypatch):
    out = played(tmp_path, provider)

    def write_half(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        cli_here("export", out, "--to", tmp_path / "to", status=1)
    cli_here("export", out, "--to", tmp_path / "to")
    [inventory] = out.glob("lineages/*/inventories/001/solved_cases.jsonl")
    assert (tmp_path / "to/solved_cases.jsonl").read_text() == inventory.read_text()
    assert not list(tmp_path.glob("to/.*"))


@pytest.mark.parametrize("start", ["prompt.md", ["prompt.md"]])
def test_a_prompt_file_reaches_the_model_also_from_a_list(tmp_path, provider, start):
    (tmp_path / "prompt.md").write_text("MY OWN PROMPT")
    played(tmp_path, provider, start_from=start, checkpoints=0)
    assert {"MY OWN PROMPT" in prompt.system for prompt in provider.prompts} == {True}


@pytest.mark.parametrize("pattern", ["items/id_0000.json", "lineages/*/closed/*0.json"])
def test_a_torn_file_is_named_and_its_remedy_works(tmp_path, provider, pattern):
    out = played(tmp_path, provider)
    cut(path := next(out.glob(pattern)))
    calls = len(provider.charges)
    (out / "study.duckdb").unlink()
    assert f"{path} is damaged" in cli_here("status", out, status=1).stderr
    path.unlink()
    played(tmp_path, provider)
    assert value(out, "SELECT count(*) FROM checkpoints") == 2 and len(provider.charges) == calls


def test_a_torn_line_inside_a_journal_is_named(tmp_path, provider):
    out = played(tmp_path, provider)
    path = next(out.glob("lineages/*/journals/*_id_g01.jsonl"))
    first, second, *rest = path.read_text().splitlines()
    path.write_text("\n".join([first, second[:20], *rest, ""]))
    (out / "study.duckdb").unlink()
    assert f"{path} is damaged" in cli_here("report", out, status=1).stderr


def test_a_truncated_database_and_stray_copies_change_nothing(tmp_path, provider):
    out = played(tmp_path, provider)
    before = query(out, "FROM checkpoints")
    for pattern in ("lineages/*/journals/*_id_g01.jsonl", "lineages/*/closed/*.json", "items/*"):
        path = next(out.glob(pattern))
        shutil.copy(path, path.with_stem(f"{path.stem} (1)"))
    assert query(out, "FROM checkpoints") == before
    cut(out / "study.duckdb")
    assert query(out, "FROM checkpoints") == before


def test_a_moved_project_finds_its_cases(tmp_path, provider):
    (home := tmp_path / "old").mkdir()
    played(home, provider)
    moved = home.rename(tmp_path / "new")
    [found] = experiments.ablate(moved / "out", None, None, ["with"], 1, INLINE)
    assert found.scores == {"with": 100}


@pytest.mark.slow
def test_a_binary_file_keeps_its_bytes_and_is_never_printed(tmp_path, provider):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/table.bin").write_bytes(content := bytes(range(256)))
    (tmp_path / "agent/instructions.md").write_text("Be brief.")
    out = played(tmp_path, provider, start_from="agent")
    [row] = query(out, "FROM inventories WHERE checkpoint = 0 AND path = 'table.bin'")
    assert row["bytes"] == content and row["content"].startswith("[binary file, 256 bytes")
    assert "+[binary file, 256 bytes" in cli_here("export", out, "--to", tmp_path / "to").stdout
    assert (tmp_path / "to/table.bin").read_bytes() == content
    with exported([out], "owner/name", Consent(include_cases=True)) as root:
        assert (
            content in polars.read_parquet(root / "data/inventories/*.parquet")["bytes"].to_list()
        )


def test_a_stray_cell_far_down_a_sheet_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "cases.xlsx", "w") as book:
        book.writestr(
            "xl/worksheets/sheet1.xml", '<c r="A1"><v>1</v></c><c r="AB1048576"><v>1</v></c>'
        )
    with pytest.raises(BadInput, match="row 1,048,576 and column AB"):
        read_table(path)


def test_files_far_past_the_limits_are_refused(tmp_path):
    (tmp_path / "long.csv").write_text("a,b\n" * 6_000_000)
    (tmp_path / "wide.jsonl").write_text("\n".join(json.dumps({f"key{n}": 1}) for n in range(6000)))
    for name, message in (("long.csv", "1,000,000 rows"), ("wide.jsonl", "1,000 different keys")):
        with pytest.raises(BadInput, match=message):
            read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('environment.file = "~$t.xlsx"', "~$t.xlsx"),
        ('environment.file = "a\\u0000b.csv"', "control character"),
        ('environment.file = "C:\\Users\\cases.csv"', "forward slashes"),
        ('environment.file = "data\\tickets.csv"', "forward slashes"),
        (f"seed = {'9' * 5000}", "a number is too long"),
        ("environment.size = 5", "The keys there are"),
        ("environment.trian = 5", "Did you mean train?"),
    ],
    ids=lambda text: text[:30],
)
def test_odd_study_files_get_a_clear_message(tmp_path, line, message):
    usual = (
        'budget_usd = 1\nmodel.name = "scripted"\nenvironment.kind = "cases"\nenvironment.input ='
        ' "a"\n'
    )
    (tmp_path / "study.toml").write_text(usual + line)
    assert message in cli_here("plan", tmp_path / "study.toml", status=2).stderr
