"""The sheet reader as its other callers use it. test_bundles.py holds the many ways of saving a file."""

import io

import polars as pl
import pytest

from baton_models.support.sheets import SheetError, numbers, read_sheet


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_keep_their_letters(encoding):
    text = 'Consent\n\nDevice ID;Name;Basis\n007;Zoë Müller;"form; signed"\n;;\n008; O\'Brien ;\n'
    sheet = read_sheet(io.BytesIO(text.encode(encoding)), ["name", "device_id"], ["basis", "date"])
    assert sheet.to_dicts() == [
        {"name": "Zoë Müller", "device_id": "007", "basis": "form; signed"},
        {"name": "O'Brien", "device_id": "008", "basis": None},
    ]


def test_valid_utf8_wins():
    assert read_sheet(io.BytesIO("a\n−0.0017\n".encode()), ["a"]).item() == "−0.0017"


def test_a_single_column_and_a_path(tmp_path):
    (path := tmp_path / "ids [1].csv").write_text("Window ID\nw1\nw2\n")
    assert read_sheet(path, ["window_id"])["window_id"].to_list() == ["w1", "w2"]
    with pytest.raises(SheetError, match=r"ids \[1\].csv: no header row names the column score$"):
        read_sheet(path, ["window_id", "score"])
    with pytest.raises(SheetError, match=r"absent\.csv: No such file"):
        read_sheet(tmp_path / "absent.csv", ["window_id"])


def test_a_quote_that_never_closes_swallows_no_rows():
    with pytest.raises(SheetError, match="quote"):
        read_sheet(io.BytesIO(b'a,b\n1,"x\n2,y\n3,z\n'), ["a"])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0,25", "1", None], [0.25, 1, None]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1,234.5", "1 000"], [1234.5, 1000]),
        (["−1.5", "n/a", "1e-3"], [-1.5, None, 0.001]),
    ],
)
def test_numbers(cells, values):
    assert numbers(pl.Series("score", cells), "a.csv").to_list() == values
