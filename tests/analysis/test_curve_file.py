import pytest

from plasticity.analysis.curve_file import read_curves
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
    [(run_id, curve)] = read(tmp_path, text).items()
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
