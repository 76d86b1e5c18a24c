"""Everyday slips with folders, archives and names, none of which may make one person's data another's."""

import gzip
import shutil
import sqlite3

import pytest

from baton_assets.corpus.intake import register
from baton_assets.corpus.marks import find_marks
from baton_assets.home.consent import Consent, record
from baton_assets.home.consent_sheet import read_consents
from baton_assets.home.contributors import add_device, find_device
from baton_assets.home.routes import add_marks, all_routes, set_label, set_owner
from baton_assets.home.sources import sources_of
from baton_assets.home.withdrawals import any_barred, begin_withdrawal
from baton_assets.recordings.discovery import find
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_assets.withdrawal.holdings import write_copy
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.receipt import receipt
from baton_assets.withdrawal.scope import find_scope
from baton_models.support.errors import BatonError, UsageError
from tests.drives import device, drive, write_unnamed
from tests.homes import Cli, contents
from tests.recordings import logs

pytestmark = pytest.mark.slow
COLUMNS = """
time_s = { column = "time_s", unit = "s" }
vEgo = { column = "vEgo", unit = "m/s" }
aEgo = { column = "aEgo", unit = "m/s2" }
steeringAngleDeg = { column = "steeringAngleDeg", unit = "deg" }
cc_latActive = "cc_latActive"
"""


@pytest.fixture
def home(tmp_path):
    return Cli.new(tmp_path / "home").home


def take(home, path, contributor=None, consent=None):
    """What `baton ingest` does before it decodes."""
    return "\n".join(register(home, find(path), consent, contributor).told)


def withdraw(home, who):
    scope = find_scope(home, find_named(home, who))
    begin_withdrawal(home, scope.devices, scope.route_ids, scope.drives)
    finish_withdrawals(home)
    return receipt(scope)


def owners(home):
    return sorted((route.owner_names[-1:], bool(route.consented)) for route in all_routes(home))


def roles(home, owner):
    (source,) = sources_of(home, [route.route_id for route in all_routes(home) if route.owner == owner])
    return {file.role for file in source.files}


def write_wide(file, seed):
    file.parent.mkdir(parents=True, exist_ok=True)
    drive(seed, 41)["vehicle_dynamics"].write_csv(file)
    return file


@pytest.mark.parametrize("leaves", [device(1), "bob"])
def test_a_folder_copied_over_anothers_does_not_get_what_is_left_of_theirs(home, tmp_path, leaves):
    folder = write_unnamed(home.inbox / "drive", 1, 41, device(1))
    (folder / "dcamera.mp4").write_bytes(b"her face")
    take(home, folder)
    shutil.copytree(write_unnamed(tmp_path / "bob", 2, 42), folder, dirs_exist_ok=True)
    assert "dcamera.mp4 is left from" in take(home, folder, "Bob", "form 2")
    take(home, folder)
    assert "dcamera" not in roles(home, "bob")
    withdraw(home, leaves)
    left = {file.name for file in folder.iterdir()}
    assert left == ({"dcamera.mp4", "metadata.json"} if leaves == "bob" else set(contents(tmp_path / "bob")))


def test_a_table_that_its_owner_saves_anew_keeps_the_other_files(home, tmp_path):
    folder = write_unnamed(tmp_path / "drive", 1, 41)
    take(home, folder, "Alice")
    whole = roles(home, "alice")
    shutil.copy(write_unnamed(tmp_path / "new", 2, 42) / "vehicle_dynamics.csv", folder)
    take(home, folder)
    take(home, folder, "Alice")
    assert roles(home, "alice") == whole


def test_a_delivery_copied_over_another_does_not_get_its_consent(home, tmp_path):
    for seed in (1, 2):
        write_unnamed(tmp_path / f"in/driver_1/route_{seed}", seed, 41)
    take(home, tmp_path / "in", consent="January's form")
    write_unnamed(tmp_path / "in/driver_1/route_1", 3, 41)
    take(home, tmp_path / "in")
    assert owners(home) == [(["driver_1"], False), (["driver_1"], True)]


@pytest.mark.parametrize("inside", ["", "driver_1/route_1"])
def test_an_archive_is_not_the_folder_of_its_name(home, tmp_path, inside):
    write_unnamed(home.inbox / "drives" / inside, 1, 41)
    take(home, home.inbox, None if inside else "Alice", "form 1")
    write_unnamed(tmp_path / "bob" / inside, 2, 60)
    shutil.make_archive(home.inbox / "drives", "zip", tmp_path / "bob")
    take(home, home.inbox)
    first, second = all_routes(home)
    assert first.consented and not second.consented
    withdraw(home, first.contributor_id)
    assert [path.name for path in home.inbox.iterdir()] == ["drives.zip"]


def test_logs_of_two_devices_in_one_download_folder_are_two_routes(home):
    for number, name in enumerate(("rlog", "rlog (1)")):
        logs.write(home.inbox / "downloads" / name, logs.segment(0, seed=number, device=device(number)))
    withdraw(home, device(1))
    assert list(contents(home.inbox)) == ["downloads/rlog"]


def test_a_withdrawal_takes_what_waits_in_their_labels_folder(home):
    write_unnamed(home.inbox / "january/driver_1/route_1", 1, 41)
    take(home, home.inbox, "Ann")
    write_unnamed(home.inbox / "january/driver_1/route_2", 2, 42)
    assert "and 2 routes" in withdraw(home, "Ann") and not contents(home.inbox)


def test_a_withdrawal_finds_a_packed_copy_and_names_what_has_no_owner(home, tmp_path):
    for folder in (tmp_path, home.inbox):
        (folder / "columns.toml").write_text(COLUMNS)
    take(home, hers := write_wide(tmp_path / "ann.csv", 1), "Ann")
    (home.inbox / "trip.csv.gz").write_bytes(gzip.compress(hers.read_bytes()))
    stranger = write_wide(home.inbox / "other.csv", 2)
    assert str(stranger) in withdraw(home, "Ann").partition("have no owner")[2]
    assert set(contents(home.inbox)) == {"columns.toml", "other.csv"}


def test_a_withdrawal_knows_a_moved_file_that_only_a_column_map_can_read(home, tmp_path):
    (tmp_path / "map.toml").write_text(COLUMNS)
    hers = write_wide(home.inbox / "ann.csv", 1)
    register(home, find(hers, columns=tmp_path / "map.toml"), None, "Ann")
    hers.rename(home.inbox / "done.csv")
    withdraw(home, "Ann")
    assert not contents(home.inbox) and not all_routes(home)


def test_two_files_that_a_power_cut_left_blank_are_not_one_drive(home):
    for number in range(2):
        folder = logs.write_route(
            home.inbox / device(number), bytes(4096), logs.segment(1, seed=number, device=device(number))
        )
    take(home, home.inbox)
    assert withdraw(home, device(0)).startswith("The contributor, their consent and 1 route")
    assert not any_barred(home, [home.pseudonym("m", mark) for mark in find_marks(home, *find(folder))])


def test_a_file_named_like_its_folder_does_not_take_the_folder_with_it(home):
    write_wide(home.inbox / "study/study.csv", 1)
    (home.inbox / "study/columns.toml").write_text(COLUMNS)
    (home.inbox / "study/bob.mp4").write_bytes(b"not hers")
    take(home, home.inbox, "Ann")
    withdraw(home, "Ann")
    assert set(contents(home.inbox)) == {"study/columns.toml", "study/bob.mp4"}


def test_a_folder_names_the_routes_of_which_it_holds_a_copy(home, tmp_path):
    take(home, write_unnamed(tmp_path / "a", 1, 41), "Ann")
    take(home, shutil.copytree(tmp_path / "a", tmp_path / "b"))
    assert "Whose: ann." in withdraw(home, f"{tmp_path}/b/") and not all_routes(home)


def test_their_copy_has_no_file_that_has_since_become_anothers(home, tmp_path):
    take(home, write_unnamed(home.inbox / "drive", 1, 41), "Ann")
    write_unnamed(home.inbox / "drive", 2, 60)
    write_copy(home, find_device(home, "Ann"), tmp_path / "copy")
    assert list(contents(tmp_path / "copy")) == ["README.txt"]


def test_a_name_is_said_not_to_cover_a_device_and_gives_it_no_consent_after_a_no(home, tmp_path):
    record(home, [], refusing=["Ann"])
    said = take(home, write_unnamed(tmp_path / "ann", 1, 41, device(1)), "Ann", "form 1")
    assert f"baton consent add {device(1)} --contributor Ann" in said and owners(home) == [([device(1)], False)]


def test_a_name_takes_no_route_from_someone_who_was_named_before(home, tmp_path):
    write_unnamed(tmp_path / "in/driver_1/route_1", 1, 41)
    take(home, tmp_path / "in")
    record(home, [Consent("driver_1", "form 1", person="Bob")])
    assert "stays driver_1" in take(home, tmp_path / "in", "Ann", "form 2")
    (cy,) = register(home, find(write_unnamed(tmp_path / "cy", 2, 42)), None, "Cy").route_ids
    with pytest.raises(UsageError, match="is cy's"):
        record(home, [Consent(cy, "form 2", person="Ann")], returning=True)


def test_naming_one_delivery_of_a_format_1_label_leaves_the_other(home, tmp_path):
    old = add_device(home, "driver_1", "label").device_id
    for seed, month in enumerate(("january", "march")):
        (route_id,) = register(home, find(write_unnamed(tmp_path / month / "driver_1/route_1", seed, 41))).route_ids
        set_owner(home, route_id, old)
        set_label(home, route_id, old)
    assert "Tied" not in take(home, tmp_path / "january", "Ann", "her form")
    assert owners(home) == [(["ann"], True), (["driver_1"], False)]


def test_an_old_sheet_does_not_speak_for_a_later_namesake(home, tmp_path):
    take(home, write_unnamed(tmp_path / "january/driver_1/route_1", 1, 41))
    withdraw(home, "driver_1")
    take(home, write_unnamed(tmp_path / "march/driver_1/route_1", 2, 42))
    with pytest.raises(UsageError, match="another delivery's driver_1 has withdrawn"):
        record(home, [Consent("driver_1", "January's form")])
    record(home, [Consent(all_routes(home)[0].label, "March's form")])
    assert owners(home) == [(["driver_1"], True)]


@pytest.mark.parametrize("row", [f"{device(1)},Ann", ",Ann", "ROUTE,", "PSEUDONYM,"])
def test_a_no_holds_the_person_however_the_row_names_them(home, tmp_path, row):
    (hers,) = register(home, find(write_unnamed(tmp_path / "ann", 1, 41)), "form 1", "Ann").route_ids
    row = row.replace("ROUTE", hers).replace("PSEUDONYM", all_routes(home)[0].contributor_id)
    (tmp_path / "c.csv").write_text(f"device,contributor,basis,withdrawn\n{row},form 1,yes\n")
    record(home, [], read_consents(tmp_path / "c.csv").refusing)
    assert owners(home) == [(["ann"], False)]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("device,basis,\nID,form 1,withdrew in May\n", "'column 3'"),
        ("device,basis,consent,consent\nID,form 1,no,yes\n", "'column 4'"),
        ("device,basis,consent\n123456789abcdef,form 1,no\n", "has 16 digits"),
        ("device,basis,consent\nID|2024-01-02--03-04-05,form 1,no\n", "give one id"),
        (f"device,basis,person\nID,form 1,Ann\n{device(2)},withdrew,Ann\n", "Ann consents in one row"),
    ],
)
def test_a_no_that_would_be_lost_refuses_the_sheet(home, tmp_path, sheet, cause):
    (tmp_path / "c.csv").write_text(sheet.replace("ID", device(1)))
    with pytest.raises(BatonError, match=cause):
        record(home, [], read_consents(tmp_path / "c.csv").refusing)


def test_row_numbers_without_a_heading_say_nothing(tmp_path):
    (tmp_path / "c.csv").write_text(f",device,basis,\n0,{device(1)},form 1,\n1,{device(2)},form 2,\n")
    assert len(read_consents(tmp_path / "c.csv").consents) == 2


def test_the_ledgers_work_grows_no_faster_than_the_routes(tmp_path, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: steps.append(1), 100)
        return db

    def work(routes):
        home = Cli.new(tmp_path / f"home{routes}").home
        for number in range(routes):
            folder = tmp_path / f"{routes}/driver_{number}/route_1"
            folder.mkdir(parents=True)
            (folder / "vehicle_dynamics.csv").write_text("time_s,vEgo\n" + f"0,{number}\n" * 600)
            if number % 2:
                (folder / "metadata.json").write_text(f'{{"dongle_id": "{device(number)}"}}')
        found = find(tmp_path / str(routes))
        with home.ledger.transaction():
            for route_id in register(home, found[::2], "form").route_ids:
                add_marks(home, route_id, (f"{route_id}{mark}" for mark in range(20)))
        steps.clear()
        register(home, found, "form")
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert work(160) < 4.5 * work(40)
