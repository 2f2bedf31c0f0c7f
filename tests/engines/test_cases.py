import csv
import json
from collections import Counter

import polars
import pytest
import xlsxwriter

from plasticity import BadInput, Split
from plasticity.config.loader import parse_environment
from plasticity.engines.cases import scorers
from plasticity.engines.cases.proposal import propose
from plasticity.util import spreadsheet

ROWS = [
    ["id", "text", "label"],
    ["007", "late, again", "Refund"],
    ["08", 'a "b"\nc', "refund"],
    ["9", "NA", "1.50"],
]
EXPECTED = [("007", "late, again", "Refund"), ("08", 'a "b"\nc', "Refund"), ("9", "NA", "1.50")]


def environment(path, **keys):
    table = {"kind": "cases", "file": path.name, "input": "text", "label": "label"} | keys
    return parse_environment(table, path.parent)


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding=dialect.pop("encoding", "utf-8")) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read(path):
    return [tuple(c.data[k] for k in ("id", "input", "label")) for c in environment(path).cases()]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("above", [[], [["March export"], []], [["Text", "", ""]]])
def test_separators_titles_and_byte_order_marks(tmp_path, separator, above):
    rows = [*above, ["ID", " Text ", "LABEL"], ROWS[1], ["", "", ""], *ROWS[2:]]
    assert (
        read(save(tmp_path / "c.csv", rows, delimiter=separator, encoding="utf-8-sig")) == EXPECTED
    )


def test_workbooks_json_lines_and_parquet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "c.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["read", "me"])
        sheet = book.add_worksheet("Tickets")
        for number, row in enumerate([["March"], [], *ROWS[:3], [9, "NA", "1.50"]]):
            sheet.write_row(number, 1, row)
    records = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    (tmp_path / "c.jsonl").write_text(
        "\n\n".join(map(json.dumps, records)).replace('"1.50"', "1.50")
    )
    polars.DataFrame(records).write_parquet(tmp_path / "c.parquet")
    assert [read(tmp_path / f"c.{kind}") for kind in ("xlsx", "jsonl", "parquet")] == [EXPECTED] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'text,label\n"a\nb",x\nc,\n', "line 4: label is empty"),
        (b"text,label\na,x\nb,c,x\n", "line 3 has more cells"),
        (b'text,label\na,x\n"b,x\nc,y\n', "line 3 has an unmatched"),
        (b"text,label\ncaf\xe9,x\n", "line 2 is not UTF-8"),
        (b"text,team\na,x\n", "no column label. It has: text, team"),
        (b"text,label,Label\na,x,y\n", "two columns called label"),
        (b"id,text,label\n1,a,x\n1,b,x\n", "line 3 repeats the id '1' of line 2"),
        (b"text,label,harm\na,x,high\n", "line 2: the harm is 'high'"),
        (b"text,label,split\na,x,train\nA ,x,test\n", "lines 2 and 3 are duplicates"),
        (b"text,label,split\na,x,test\nb,x,test\n", "The split train needs"),
        (b"text,label\n", "no rows"),
    ],
)
def test_a_bad_row_is_named(tmp_path, content, message):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        environment(tmp_path / "c.csv").review(1)


def test_splits_are_seeded_stratified_and_keep_groups_and_duplicates_together(tmp_path):
    rows = [[f"text {n}", "rare" if n % 10 == 0 else "usual", ""] for n in range(300)]
    plain = environment(save(tmp_path / "a.csv", [["text", "label", "group"], *rows]))
    counts = {s: Counter(c.data["label"] for c in p) for s, p in plain.pools(1).items() if p}
    assert counts == {
        Split.TRAIN: {"usual": 108, "rare": 12},
        Split.ID: {"usual": 108, "rare": 12},
        Split.FINAL: {"usual": 54, "rare": 6},
    }
    assert plain.pools(1) == environment(tmp_path / "a.csv").pools(1) != plain.pools(2)
    # A duplicate chains group 0 to group 1.
    rows = [[text, label, n // 3] for n, (text, label, _) in enumerate(rows)] + [
        ["TEXT  0", "usual", 1]
    ]
    grouped = environment(save(tmp_path / "b.csv", [["text", "label", "group"], *rows]))
    for seed in range(20):
        where = {c.data["id"]: split for split, pool in grouped.pools(seed).items() for c in pool}
        assert len(where) == 301 and len({where[f"case {n}"] for n in (1, 2, 3, 4, 5, 6, 301)}) == 1
        assert all(where[f"case {n + 1}"] == where[f"case {n - n % 3 + 1}"] for n in range(300))
    warnings = " ".join(grouped.review(1))
    assert "line 2 (rare) and line 302 (usual)" in warnings and "can reliably detect" in warnings


def test_a_file_s_own_splits_and_an_ood_category(tmp_path):
    rows = [
        [n, "x", "test" if n < 30 else "Train", "far" if n >= 45 else "near"] for n in range(50)
    ]
    path = save(tmp_path / "c.csv", [["text", "label", "split", "category"], *rows])
    pools = environment(path, ood_categories=["Far"]).pools(1)
    assert {s.value: len(p) for s, p in pools.items()} == {
        "train": 15,
        "id": 20,
        "ood": 5,
        "final": 10,
    }
    assert all(int(case.data["input"]) < 30 for case in pools[Split.FINAL])


@pytest.mark.parametrize(
    ("keys", "label", "right", "wrong"),
    [
        ({}, "Key Accounts", [" KEY  accounts\n"], ["Key", "Key Accounts or Legal"]),
        (
            {"scorer": "number", "tolerance": 0.1},
            "1.234,5",
            ["$1,234.60", "About 1234.4."],
            ["1234.7", "1234.5 or 3", "nan"],
        ),
        ({"scorer": "pattern"}, r"inv-\d+", ["INV-12"], ["inv-12 inv-13"]),
        ({"scorer": "function", "function": "f.py"}, "abc", ["xyz"], ["ab"]),
    ],
)
def test_scorers(tmp_path, keys, label, right, wrong):
    (tmp_path / "f.py").write_text(
        "def score(answer, label, input): return len(answer) == len(label)"
    )
    cases = environment(save(tmp_path / "c.csv", [["text", "label"], ["a", label]]), **keys)
    for answer in right + wrong:
        game = cases.start(cases.draw(Split.ID, 1, 0, frozenset())[0])
        game.act(answer)
        assert label not in game.view() + json.dumps(game.state())
        assert game.grade(None).score == (answer in right)


def test_a_broken_function_is_refused_before_any_call(tmp_path):
    (tmp_path / "f.py").write_text("def score(answer, label, input): return 7")
    with pytest.raises(BadInput, match="from 0 to 1"):
        environment(save(tmp_path / "c.csv", ROWS), scorer="function", function="f.py").check()
    assert not scorers.VERDICT.search("Verdict: correct, says the answer. I am unsure.")


def test_columns_are_proposed(tmp_path):
    rows = [[n, f"my order number {n} is late", "AB"[n % 2], "anna"] for n in range(9)]
    path = save(
        tmp_path / "c.csv",
        [["Export"], ["Ticket", "What they wrote", "Routed to", "By"], *rows],
        delimiter=";",
    )
    assert propose(path, None) == {"input": "What they wrote", "label": "Routed to"}


def test_exported_cells_never_become_formulas(tmp_path):
    spreadsheet.write_csv(tmp_path / "a.csv", ["a"], [["=1+1"], [" @x"], ["-2"], [-2], ["ok"]])
    cells = [row["a"] for row in spreadsheet.read_table(tmp_path / "a.csv", ["a"]).rows.values()]
    assert cells == ["'=1+1", "' @x", "'-2", "-2", "ok"]
