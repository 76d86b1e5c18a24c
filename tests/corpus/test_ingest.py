import shutil
import stat
import zipfile

import pytest

from baton_assets.corpus import decoding
from baton_assets.recordings.source import SIMULATED_MARKER
from tests.drives import CARS, device, drive, route_name, write_bundle, write_fleet
from tests.homes import Cli, contents, files_holding

pytestmark = pytest.mark.slow


@pytest.fixture
def decoded(monkeypatch):
    """The name of each route that is decoded."""
    names, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda source, *rest: (names.append(source.name), decode(source, *rest))[1])
    return names


def statuses(cli):
    return dict(cli.sql("SELECT status, count(*) FROM routes GROUP BY status"))


def test_the_real_routes_give_their_known_rows_events_and_windows(baton, real_data):
    baton("ingest", real_data / "routes", "--consent", "public example data")
    baton("freeze", "v1")
    assert "mean little" in baton("train", "v1", "--task", "handover", "--quick").out

    def by_route(value, rows):
        query = f"SELECT (SELECT {value} FROM {rows} route_id = r.route_id) FROM routes AS r ORDER BY duration_s"
        return [found for (found,) in baton.sql(query)]

    assert by_route("count(*)", "vehicle_dynamics WHERE") == [579, 1768, 2090]
    assert by_route("round(avg(vEgo), 4)", "vehicle_dynamics WHERE") == [26.1375, 6.3991, 8.2093]
    times, onsets = (f"list(round({column}, 2) ORDER BY time_s)" for column in ("time_s", "override_onset_s"))
    assert by_route(times, "events WHERE kind = 'handover' AND") == [[26.11], [58.04, 140.04], [18.09, 142.09]]
    assert by_route(times, "events WHERE kind = 'takeover' AND") == [None, [127.74, 144.04], [137.89, 170.09]]
    assert by_route(onsets, "events WHERE kind = 'takeover' AND") == [None, [127.74, None], [134.89, 167.09]]
    counts = "[count(*) FILTER (label = 1), count(*) FILTER (label = 0)]"
    headline = "transition_windows WHERE horizon_s = 3 AND sampling = 'sampled' AND task = '{}' AND"
    assert by_route(counts, headline.format("handover")) == [[6, 1], [12, 40], [12, 21]]
    assert by_route(counts, headline.format("takeover")) == [[0, 0], [12, 30], [12, 64]]
    assert baton.one("SELECT count(DISTINCT model) FROM metrics WHERE metric = 'event_auprc'") == 3
    for folder in ("dagster", "versions"):
        assert not files_holding(baton.path / folder, "c0ffee00", "PLANTEDVIN", "planted-secret", "2023-07-27")
    assert not files_holding(baton.path, "PLANTEDVIN", "planted-secret")


def test_a_route_without_consent_is_held_and_not_opened(baton, fleet, decoded):
    result = baton("ingest", fleet / CARS[0])
    assert "6 held" in result.out and not result.err
    assert (statuses(baton), decoded, baton.one("SELECT count(*) FROM vehicle_dynamics")) == ({"held": 6}, [], 0)
    assert "no consent" in baton("status").out
    assert "no route is accepted" in baton("freeze", "v1", code=1).err
    baton("consent", "add", device(0).upper(), "--basis", "a form")
    baton("ingest")
    assert statuses(baton) == {"held": 3, "accepted": 3}


def test_a_bad_route_fails_alone_and_only_it_is_tried_again(baton, tmp_path, decoded):
    write_fleet(tmp_path / "in", range(1), range(3), seconds=40)
    write_bundle(tmp_path / "in", device(0), route_name(5), drive(5, seconds=10))
    broken = tmp_path / "in" / CARS[0] / device(0) / route_name(1) / "vehicle_dynamics.csv"
    whole = broken.read_bytes()
    broken.write_text("speed,angle\n1,2\n")
    assert str(broken) in baton("ingest", tmp_path / "in", "--consent", "x", code=1).out
    assert statuses(baton) == {"accepted": 2, "failed": 1, "rejected": 1}
    assert "time_s" in baton.one("SELECT reason FROM routes WHERE status = 'failed'")
    assert not files_holding(baton.path / "dagster", device(0), str(tmp_path / "in"))
    decoded.clear()
    broken.write_bytes(whole)
    for _ in range(2):
        baton("ingest", tmp_path / "in")
    assert (decoded, statuses(baton)) == ([route_name(1)], {"accepted": 3, "rejected": 1})


def test_a_route_grows_and_a_version_keeps_what_it_froze(baton, real_data, tmp_path):
    segments = sorted((real_data / "routes").glob("00000022--*"))
    for name, arrived in (("v1", segments[2:]), ("v2", segments[:2])):
        for segment in arrived:
            shutil.copytree(segment, tmp_path / name / segment.name)
        baton("ingest", tmp_path / name, "--consent", "x")
        baton("freeze", name)
    (part,), (whole,) = baton.sql("SELECT duration_s FROM coverage ORDER BY version")
    assert 60 < part < 120 and whole == pytest.approx(208.89, abs=0.01)
    assert baton.one("SELECT count(*) FROM vehicle_dynamics") == 2090
    positives = "SELECT window_id FROM transition_windows WHERE label = 1 AND sampling = 'sampled' AND version = "
    assert set(baton.sql(positives + "'v1'")) == set(baton.sql(positives + "'v2'")) - set(
        baton.sql(positives + "'v2' AND end_s < 120")
    )


def test_the_same_drive_twice_is_one_route(baton, tmp_path):
    for name in (0, 1):
        write_bundle(tmp_path / "in", device(name), route_name(name), drive(0, seconds=40))
    assert "is the same drive as" in baton("ingest", tmp_path / "in", "--consent", "x").out
    assert baton.sql("SELECT count(*), (SELECT count(*) FROM imu) FROM routes") == [(1, 400)]


def test_a_mended_archive_replaces_its_failure(baton, tmp_path):
    bundle, archive = write_bundle(tmp_path / "in", device(0), route_name(0), drive(0, seconds=40)), tmp_path / "a.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        for file in bundle.iterdir():
            packed.write(file, file.relative_to(tmp_path / "in"))
    whole = archive.read_bytes()
    archive.write_bytes(whole[:1000])
    baton("ingest", archive, "--consent", "x", code=1)
    archive.write_bytes(whole)
    baton("ingest", archive, "--consent", "x")
    assert statuses(baton) == {"accepted": 1}


def test_the_bytes_do_not_depend_on_the_order_of_arrival_or_the_workers(frozen, baton, fleet, monkeypatch):
    with monkeypatch.context() as in_processes:
        in_processes.setenv("BATON_WORKERS", "2")
        in_processes.setattr("baton_assets.support.pool._WORTH_PROCESSES", 1)
        in_processes.setattr(decoding, "decode", None)
        baton("ingest", *(fleet / car for car in CARS[:1:-1]), "--consent", "x")
    monkeypatch.setenv("BATON_WORKERS", "1")
    baton("ingest", *(fleet / car for car in CARS[1::-1]), "--consent", "x")
    baton("freeze", "v1")
    assert contents(baton.path / "versions/v1") == contents(frozen.path / "versions/v1")


def test_a_home_holds_simulated_or_real_drives(frozen, tmp_path):
    write_fleet(tmp_path / "in", [7], [0], seconds=40)
    (tmp_path / "in" / SIMULATED_MARKER).touch()
    assert "simulated" in frozen("ingest", tmp_path / "in", "--consent", "x", code=2).err
    assert "real drives" in frozen("demo", code=2).err
    assert statuses(frozen) == {"accepted": 18}


def test_the_key_is_private_and_its_loss_renames_nobody(tmp_path, fleet):
    cli = Cli(tmp_path / "new")
    cli("consent", "add", device(0), "--basis", "x")
    assert stat.S_IMODE((cli.path / "key").stat().st_mode) == 0o600
    (cli.path / "key").unlink()
    assert "backup" in cli("ingest", fleet, code=1).err


@pytest.mark.parametrize(
    "call",
    [
        ["ingest", "/no/such/folder"],
        ["freeze", "../v2"],
        ["freeze", "v2", "--parent", "v0"],
        ["freeze", "v1-patch1"],
        ["train", "v0"],
        ["train", "v1", "--model", "oracle"],
        ["train", "v1", "--task", "handover", "--inputs", "full"],
        ["withdraw", "nobody", "--yes"],
        ["withdraw", device(0), "--route", "none", "--yes"],
        ["consent", "add", device(0), "--basis", " "],
        ["sql", "SELEC 1"],
    ],
)
def test_a_wrong_call_exits_2_with_a_message(frozen, call):
    result = frozen(*call, code=2)
    assert result.err.strip() and "Traceback" not in result.err


def test_two_bundles_under_one_name_are_not_mixed(baton, tmp_path):
    short, long = (drive(seed, seconds) for seed, seconds in ((0, 40), (1, 50)))
    write_bundle(tmp_path / "in/a", device(0), route_name(0), short | {"imu": drive(2, 90)["imu"]})
    kept = write_bundle(tmp_path / "in/b", device(0), route_name(0), long)
    assert f"not read: {tmp_path / 'in/a'}" in baton("ingest", tmp_path / "in", "--consent", "x").out
    assert baton.sql("SELECT source_path, (SELECT count(*) FROM imu) FROM routes") == [(str(kept), 500)]


def test_any_name_below_a_car_is_no_evidence_of_an_owner(baton, tmp_path):
    for seed, (who, route) in enumerate([("devA", "r1"), ("devA", "r2/route_0-3"), ("devB", "r1/ACM_MM/route_1")]):
        (write_bundle(tmp_path / "in", who, route, drive(seed, seconds=40), "KIA_EV6") / "metadata.json").unlink()
    baton("ingest", tmp_path / "in", "--consent", "x")
    assert baton.sql("SELECT status, contributor_id FROM routes") == [("held", None)] * 3
    baton("ingest", tmp_path / "in", "--consent", "x", "--contributor", "Ada")
    assert baton.sql("SELECT DISTINCT vehicle_model FROM routes") == [("KIA_EV6",)]


def test_two_routes_with_one_grid_are_one_even_if_no_reader_sees_it(baton, tmp_path, monkeypatch):
    decode = decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: decode(*given).model_copy(update={"marks": ()}))
    for number in (0, 1):
        write_bundle(tmp_path / "in", device(number), route_name(0), drive(0, seconds=40))
    assert "is the same drive as" in baton("ingest", tmp_path / "in", "--consent", "x").out
