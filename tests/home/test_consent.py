import json

import pytest

from tests.drives import device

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
        (f"date\n{A},form 1,Ada,2026-03-25", f"status\n{A},form 1,Ada,Withdrawn", "'withdrawn' under status"),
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
    sheet = f"device,basis,name\n{A},f,-\n{B},f,-\n'{C},f,Mu\u0308ller\n{device(3)},f,M\u00fcller\n"
    people = [imported(baton, tmp_path, sheet)[name]["contributor_id"] for name in map(device, range(4))]
    assert people[0] != people[1] != people[2] == people[3]
