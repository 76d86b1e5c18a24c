import json

import pytest

from tests.drives import device, write_fleet
from tests.homes import files_holding

pytestmark = pytest.mark.slow

A, B, C = map(device, range(3))
CLEAN = (
    f"device,basis,contributor,date\n{A},form 1,Ada,2026-03-25\n{B},form 1,ada ,2026-03-04\n{C},e-mail,,2026-01-02\n"
)


def imported(cli, tmp_path, content, code=0):
    (tmp_path / "consent.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = cli("consent", "import", tmp_path / "consent.csv", code=code)
    rows = json.loads(cli("consent", "list", "--format", "json").out)
    return result.err if code else {row.pop("device"): row for row in rows}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-16"),
        "Consent forms,,,\n\n" + CLEAN.replace("device,", "Dongle ID,").replace(A, A.upper()) + ",,,\n",
        CLEAN.replace("2026-03-25", "25/03/2026").replace("2026-03-04", "4.3.2026").replace("2026-01-02", "2 Jan 2026"),
        CLEAN.replace("2026-03-25", "3/25/26").replace("2026-03-04", "3/4/26").replace("2026-01-02", "46024"),
    ],
)
def test_a_sheet_as_people_save_it(baton, tmp_path, content):
    rows = imported(baton, tmp_path, content)
    assert [(rows[name]["basis"], rows[name]["given_on"]) for name in (A, B, C)] == [
        ("form 1", "2026-03-25"),
        ("form 1", "2026-03-04"),
        ("e-mail", "2026-01-02"),
    ]
    assert rows[A]["contributor_id"] == rows[B]["contributor_id"] != rows[C]["contributor_id"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2026-01-02", "01/02/2026", "day or the month"),
        ("2026-01-02", "March", "not a whole date"),
        (C, "1.23457E+15", "a column of text"),
        (C, f'"{C}, {A}"', "give one id"),
        (f"{B},form 1,ada ", f"{A},form 1,Bob", "two contributors"),
        (f"{B},form 1", f"{A},declined", "declines in another"),
        (",date\n", ",consent?\n", "write yes or no"),
        (f"date\n{A},form 1,Ada,2026-03-25", f"status\n{A},form 1,Ada,Withdrawn", "columns mean: 'status'"),
        ("e-mail", "", "no basis"),
        ("device,", "car,", "no column called device"),
    ],
)
def test_a_faulty_sheet_records_nothing(baton, tmp_path, old, new, cause):
    refusal = imported(baton, tmp_path, CLEAN.replace(old, new), code=1)
    assert cause in refusal and "consent.csv" in refusal
    assert baton("consent", "list", "--format", "json").out.split() == ["[", "]"]


def test_a_row_that_declines_is_no_consent(baton, tmp_path):
    sheet = f"device,basis,Consent given?\n{A},form,Yes\n{B},form,No\n{C},form,\n{device(3)},declined,yes\n"
    assert list(imported(baton, tmp_path, sheet)) == [A]


def test_an_old_sheet_does_not_undo_a_withdrawal(baton, tmp_path):
    imported(baton, tmp_path, CLEAN)
    baton("withdraw", "Ada", "--yes")
    assert list(imported(baton, tmp_path, CLEAN)) == [C]


def test_a_placeholder_ties_nobody_and_accents_are_one_spelling(baton, tmp_path):
    sheet = f"device,basis,person\n{A},f,-\n{B},f,-\n'{C},f,Mu\u0308ller\n{device(3)},f,M\u00fcller\n"
    people = [imported(baton, tmp_path, sheet)[name]["contributor_id"] for name in map(device, range(4))]
    assert people[0] != people[1] != people[2] == people[3]


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("consent withdrawn", "no", "yes"),
        ("withdrawn", "", "yes"),
        ("Withdrawn on", "", "2026-05-01"),
        ("Opt-out", "FALSE", "TRUE"),
        ("signed", "TRUE", "FALSE"),
        ("consent", "y", "withdrew"),
    ],
)
def test_a_no_in_any_words_is_kept_until_consent_is_added(baton, tmp_path, column, yes, no):
    assert list(imported(baton, tmp_path, f"device,basis,{column}\n{A},form 1,{yes}\n{B},form 2,{no}\n")) == [A]
    assert list(imported(baton, tmp_path, f"device,basis\n{B},form 3\n")) == [A]
    baton("consent", "add", B, "--basis", "form 4")
    assert "form 4" in baton("consent", "list").out


@pytest.mark.parametrize("basis", ["not signed yet", "no form", "pending", "withdrawn 1 May", "verbal?", "opted out"])
def test_a_basis_that_is_no_plain_yes_is_no_consent(baton, tmp_path, basis):
    assert list(imported(baton, tmp_path, f"device,basis\n{A},form no. 1\n{B},{basis}\n")) == [A]


@pytest.mark.parametrize("column", ["status", "notes", "name", "consent cancelled", "no consent"])
def test_a_column_that_could_mean_anything_must_be_waived(baton, tmp_path, column):
    sheet = f"device,basis,{column}\n{A},form 1,comma 3X\n{B},form 2,comma 3X\n"
    assert repr(column) in imported(baton, tmp_path, sheet, code=1)
    assert "Tied" not in baton("consent", "import", tmp_path / "consent.csv", "--ignore-column", column.upper()).out
    assert len(baton("consent", "list", "--format", "csv").out.splitlines()) == 3


@pytest.mark.parametrize("stand_in", ["not given", "N/A", "unknown", "?", "Anonymous", "name withheld"])
def test_a_stand_in_for_a_name_ties_nobody(baton, tmp_path, stand_in):
    rows = imported(baton, tmp_path, f"device,contributor,basis\n{A},{stand_in},form 1\n{B},{stand_in},form 2\n")
    assert len({row["contributor_id"] for row in rows.values()}) == len(rows) == 2


def test_ingesting_with_consent_does_not_override_a_no(baton, tmp_path):
    imported(baton, tmp_path, f"device,basis,consent\n{A},form 1,no\n")
    assert "has said no" in baton("ingest", write_fleet(tmp_path / "in", [0], [0], seconds=40), "--consent", "x").out
    assert baton.sql("SELECT status, reason FROM routes") == [("held", "its contributor has said no")]


def test_a_no_after_a_freeze_stops_the_release(frozen, tmp_path):
    (tmp_path / "no.csv").write_text(f"device,basis,consent\n{A},a form,no\n")
    assert "has routes in v1" in frozen("consent", "import", tmp_path / "no.csv").out
    assert "consent" in frozen("release", "v1", "--out", tmp_path / "out", code=1).err


def test_every_tie_is_printed_and_can_be_undone(baton, tmp_path):
    said = baton("consent", "add", A, B, C, "--basis", "x", "--contributor", "Ada").out
    assert all(f"Tied {one} to ada" in said for one in (A, B, C))
    for leaving in (A, B):
        baton("consent", "untie", leaving)
    assert "tied to nobody" in baton("consent", "untie", A, code=2).err
    baton("withdraw", "Ada", "--yes")
    rows = imported(baton, tmp_path, "device,basis\n")
    assert sorted(rows) == [A, B] and rows[A]["contributor_id"] != rows[B]["contributor_id"]


def test_a_person_sees_and_gets_all_that_is_theirs_and_nothing_else(frozen, tmp_path):
    shown, theirs = frozen("consent", "show", A, "--out", tmp_path / "copy").out, frozen.route_ids(A)
    assert all(one in shown for one in (A, "consent, a form", "in v1", *theirs))
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["README.txt", *sorted(theirs)]
    assert not files_holding(tmp_path / "copy", B, *frozen.route_ids(B))
    assert "inside the home" in frozen("consent", "show", A, "--out", frozen.path / "copy", code=2).err


def test_their_copy_has_gps_and_can(baton, real_data, tmp_path):
    baton("ingest", real_data / "comma2k19", "--car", "TOYOTA_RAV4", "--contributor", "Ada", "--consent", "x")
    baton("consent", "show", "Ada", "--out", tmp_path / "real")
    assert {"gps.parquet", "can.parquet"} <= {file.name for file in (tmp_path / "real").rglob("*")}
