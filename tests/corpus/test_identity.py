"""A drive is its content, and its owner comes from evidence: never from where its files lie."""

import json
import shutil

import pytest

from baton_assets.home.routes import all_routes
from tests.drives import device, drive, route_name, write_bundle, write_unnamed
from tests.homes import contents, files_holding

pytestmark = pytest.mark.slow


def states(cli):
    """Each route's owner and status, by the length that tells the test's drives apart once they are decoded."""
    return sorted(
        (route.owner_names[-1:], route.status, round(route.duration_s or 0)) for route in all_routes(cli.home)
    )


def test_another_drive_at_a_path_that_was_used_is_another_route(baton, tmp_path):
    card = tmp_path / "card"
    baton("ingest", write_unnamed(card, 1, 41), "--contributor", "Alice", "--consent", "form 1")
    (alice,) = baton.route_ids("alice")
    assert "now holds another recording" in baton("ingest", write_unnamed(card, 2, 42), "--consent", "x").out
    assert states(baton) == [([], "held", 0), (["alice"], "accepted", 41)]
    baton("ingest", card, "--contributor", "Bob", "--consent", "form 2")
    assert "stays bob's" in baton("ingest", card, "--contributor", "Mallory", "--consent", "x").out

    assert str(card) not in baton("withdraw", "Alice", "--yes").out
    assert states(baton) == [(["bob"], "accepted", 42)] and not baton.home.route(alice).exists()


def test_a_held_route_never_decodes_what_has_taken_its_place(baton, tmp_path):
    baton("ingest", write_unnamed(tmp_path / "card", 1, 41), "--contributor", "Alice")
    write_unnamed(tmp_path / "card", 2, 42)
    baton("consent", "add", "Alice", "--basis", "form 1")
    baton("ingest")
    assert states(baton) == [([], "held", 0)]


def test_a_drive_that_grows_moves_or_is_copied_stays_one_route(baton, tmp_path):
    table = write_unnamed(tmp_path / "a/trip", 1, 60) / "vehicle_dynamics.csv"
    whole = table.read_text()
    table.write_text("".join(whole.splitlines(True)[:401]))
    baton("ingest", tmp_path / "a", "--contributor", "Eve", "--consent", "x")
    first = baton.route_ids("eve")
    table.write_text(whole)
    baton("ingest", tmp_path / "a")
    shutil.copytree(shutil.move(tmp_path / "a", tmp_path / "b"), tmp_path / "c", copy_function=shutil.copy)
    baton("ingest", tmp_path / "b", tmp_path / "c")
    assert baton.route_ids("eve") == first and states(baton) == [(["eve"], "accepted", 60)]


def test_a_copy_that_has_lost_its_device_id_is_still_that_devices(baton, tmp_path):
    baton("ingest", write_bundle(tmp_path / "in", device(0), route_name(0), drive(1, 41)), "--consent", "x")
    baton("ingest", write_unnamed(tmp_path / "copy", 1, 41), "--contributor", "Bob", "--consent", "y")
    assert states(baton) == [([device(0)], "accepted", 41)]
    baton("withdraw", device(0), "--yes")
    assert "as withdrawn: 1 route" in baton("ingest", tmp_path / "copy").out


def test_the_id_inside_a_recording_outranks_its_path_and_the_contributor(baton, tmp_path):
    bundle = write_bundle(tmp_path / "in", device(0), route_name(0), drive(1, 41))
    (bundle / "metadata.json").write_text(json.dumps({"dongle_id": device(1)}))
    baton("ingest", bundle, "--contributor", "Bob")
    assert states(baton) == [([device(1)], "held", 0)]


def test_a_folder_in_capitals_is_no_car_and_names_nobody(baton, tmp_path):
    write_unnamed(tmp_path / "MAIJA_VIRTANEN/2026/trip", 1, 41)
    write_unnamed(tmp_path / "JOHN_SMITH/2026/trip", 2, 42)
    baton("ingest", tmp_path / "MAIJA_VIRTANEN", "--contributor", "Maija Virtanen", "--consent", "form 1")
    baton("ingest", tmp_path / "JOHN_SMITH", "--contributor", "John Smith")
    assert states(baton) == [(["john smith"], "held", 0), (["maija virtanen"], "accepted", 41)]
    baton("freeze", "v1")
    assert not files_holding(baton.path / "versions", "VIRTANEN", "Virtanen")


def test_with_no_owner_a_route_is_held_until_someone_is_named(baton, tmp_path):
    for seed in (1, 2):
        write_unnamed(baton.path / f"inbox/ann/trip{seed}", seed, 40 + seed)
    assert "--contributor NAME" in baton("ingest", "--consent", "x").out
    first, second = (route.route_id for route in all_routes(baton.home))
    assert "nobody has said whose" in baton("status").out
    assert "has no owner" in baton("consent", "add", first, "--basis", "x", code=2).err
    baton("consent", "add", first, second, "--basis", "x", "--contributor", "Ann")
    baton("consent", "untie", second)
    baton("ingest")
    assert [(route.owner, route.status) for route in all_routes(baton.home)] == [("ann", "accepted"), (None, "held")]
    assert "1 route.\nWhose: nobody" in baton("withdraw", second, "--yes").out
    baton("withdraw", f"{baton.path}/inbox/ann/", "--yes")
    assert not all_routes(baton.home) and not list(baton.home.inbox.iterdir())


@pytest.mark.parametrize("named", [True, False])
def test_a_numbered_driver_holds_within_one_delivery(baton, named):
    inbox = baton.path / "inbox"
    for seed, month in enumerate(("january", "march")):
        write_unnamed(inbox / month / "driver_1/route_1", seed, 41 + seed, device(seed) if named else None)
    write_unnamed(inbox / "january/driver_1/route_2", 5, 45)
    said = baton("ingest", inbox / "january", "--consent", "January's form").out
    assert said.count("Tied driver_1~") == named
    baton("ingest")
    assert baton.sql("SELECT status, count(*), count(DISTINCT contributor_id) FROM routes GROUP BY 1 ORDER BY 1") == [
        ("accepted", 2, 1),
        ("held", 1, 1),
    ]
    assert "several people" in baton("withdraw", "driver_1", "--yes", code=2).err
    march = contents(inbox / "march")
    baton("withdraw", baton.one("SELECT DISTINCT contributor_id FROM routes WHERE status = 'accepted'"), "--yes")
    assert [path.name for path in inbox.iterdir()] == ["march"] and contents(inbox / "march") == march


def test_a_label_follows_its_routes_and_not_its_folder(baton, tmp_path):
    write_unnamed(tmp_path / "a/driver_1/route_1", 1, 41)
    baton("ingest", tmp_path / "a", "--consent", "x")
    shutil.move(tmp_path / "a", tmp_path / "b")
    write_unnamed(tmp_path / "b/driver_1/route_2", 2, 42)
    write_unnamed(tmp_path / "a/driver_1/route_1", 3, 43)
    baton("ingest", tmp_path / "a", tmp_path / "b")
    assert [state[1:] for state in states(baton)] == [("accepted", 41), ("accepted", 42), ("held", 0)]

    baton("withdraw", baton.one("SELECT DISTINCT contributor_id FROM routes WHERE status = 'accepted'"), "--yes")
    write_unnamed(tmp_path / "b/driver_1/route_3", 4, 44)
    assert "as withdrawn: 3 routes" in baton("ingest", tmp_path / "b", "--consent", "x").out


def test_a_label_never_ties_two_devices(baton, tmp_path):
    for seed, dongle_id in enumerate((device(1), device(2), None)):
        write_unnamed(tmp_path / f"in/driver_1/route_{seed}", seed, 41, dongle_id)
    assert "Tied" not in baton("ingest", tmp_path / "in").out
    assert [state[0] for state in states(baton)] == [[], [device(1)], [device(2)]]
