import pytest

from plasticity.analysis.curve_file import read_curves
from plasticity.api.fit import fit
from plasticity.core.errors import BadInput

HEADER = "run_id,checkpoint,learning_cost_usd,wins,games\n"
CLEAN = HEADER + "007,0,0,3,12\n007,1,1234.5,7.5,12\n"


def read(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    return read_curves(tmp_path / "c.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "March export\n,,,,\n" + CLEAN.replace("\n", "\n\n") + ",,,,\n",
        "Run ID, Checkpoint, Learning cost (USD), WINS, Games, note\n" + CLEAN.removeprefix(HEADER),
        HEADER + '007,1.0,"$1,234.50",7.5,12\n007,0,$0.00,3,12',
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    [(run_id, given)] = read(tmp_path, text).items()
    curve = given.curve
    assert (run_id, list(curve.costs), list(curve.wins)) == ("007", [0, 1234.5], [3, 7.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "007,2,2000,13,12", r"row 4: wins \(13\) is above games"),
        (CLEAN + "007,2,5,3,12", "row 4: .* never falls"),
        (CLEAN + "007,1,2000,3,12", "row 4: .* repeated from row 3"),
        (CLEAN + "007,2,nan,3,12", "row 4: learning_cost_usd is 'nan'"),
        (CLEAN + "007,2,2000,,12", "row 4: wins is empty"),
        (CLEAN + "007,2,2000,0,0", "row 4: games is 0"),
        (CLEAN + "007,2,2,000,3,12", "line 4 has more cells"),
        (HEADER + 'a,0,"1,234",3,12', "line 2: .*thousands or decimals"),
        (CLEAN.replace("wins", "won"), "no column wins"),
        (HEADER, "no rows"),
    ],
)
def test_refused_by_row(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text)


def test_a_row_of_totals_is_not_taken_for_a_run(tmp_path):
    (path := tmp_path / "c.csv").write_text(
        "run_id,checkpoint,learning_cost_usd,wins,games\na,0,0,3,12\na,1,1,5,12\nTotal,1,1,8,24\n"
    )
    with pytest.raises(BadInput, match="line 4 is a row of totals"):
        read_curves(path)


def fitted(tmp_path, text):
    (tmp_path / "c.csv").write_text(text)
    return fit(tmp_path / "c.csv")


def test_percentages_are_shares_of_the_games_and_cost_is_optional(tmp_path):
    [run] = fitted(tmp_path, "run_id,checkpoint,wins,games\na,0,10%,200\na,1,30 %,200\n")
    assert (run.observed.first_wins, run.observed.last_wins) == pytest.approx((20, 60))
    assert (run.verdict, run.points_per_dollar) == ("learned", None)


def test_a_variance_of_zero_is_not_believed(tmp_path):
    text = HEADER.replace("\n", ",variance\n") + "tie,0,0,0,2,0\ntie,1,1,0.002,2,0\n"
    assert fitted(tmp_path, text)[0].verdict == "no_reliable_change"


def test_a_gain_that_is_only_fewer_forfeits_is_flagged(tmp_path):
    text = (
        "run_id,checkpoint,wins,games,forfeits\n"
        + "a,0,20,100,60\na,1,50,100,0\nb,0,20,100,5\nb,1,50,100,0\n"
    )
    assert [(run.verdict, run.only_fewer_forfeits) for run in fitted(tmp_path, text)] == [
        ("learned", True),
        ("learned", False),
    ]


def test_a_condition_gets_one_verdict(tmp_path):
    ends = {"steady": (58, 60, 62), "mixed": (30, 30, 95)}
    rows = [
        f"{name}{n},{name},{t},{wins},100"
        for name, lasts in ends.items()
        for n, last in enumerate(lasts)
        for t, wins in enumerate((30, last))
    ]
    runs = fitted(tmp_path, "\n".join(["run_id,condition,checkpoint,wins,games", *rows]))
    assert {run.pooled.verdict for run in runs} == {"learned"}
    assert {run.condition: run.pooled.method_verdict for run in runs} == {
        "steady": "learned",
        "mixed": "no_reliable_change",
    }
