"""What a source says of whose it is: evidence only."""

import json
import zipfile

import pytest
import xxhash

from baton_assets.recordings.content import content_of
from baton_assets.recordings.discovery import find
from baton_assets.recordings.format_1_key import format_1_key
from baton_assets.recordings.source import Source
from tests.recordings.logs import DEVICE, ROUTE, segment, write

OTHER, ZEROS, RAV4 = "fedcba9876543210", "0" * 16, "TOYOTA_RAV4"
# A bundle's folder and dongle_id; its device id, label, car and route name; the device and name that 0.2.0 gave it.
BUNDLES = [
    (f"{RAV4}/{DEVICE}/{ROUTE}/route_0-3", None, (DEVICE, None, RAV4, ROUTE), (DEVICE, f"{ROUTE}/route_0-3")),
    (f"{RAV4}/{DEVICE}/{ROUTE}", OTHER, (OTHER, None, RAV4, ROUTE), (DEVICE, ROUTE)),
    (f"{RAV4}/{ZEROS}/{ROUTE}", ZEROS, (None, None, RAV4, ROUTE), (ZEROS, ROUTE)),
    (f"TOYOTA RAV4 2017/Ann/{ROUTE}", None, (None, "ann", RAV4, ROUTE), ("ann", ROUTE)),
    (f"Unknown/Ann/{ROUTE}", OTHER, (OTHER, "ann", None, ROUTE), (OTHER, ROUTE)),
    (f"{RAV4}/2026/trip", None, (None, None, RAV4, None), ("2026", "trip")),
    (f"ANN_LEE/2026/{ROUTE}", None, (None, None, None, ROUTE), ("2026", ROUTE)),
    ("ANN_LEE/2026/trip", None, (None, None, None, None), ("2026", "trip")),
    (f"ANN_LEE/{DEVICE}/trip", None, (DEVICE, None, None, None), (DEVICE, "trip")),
    ("Driver_1/Route_2", OTHER, (OTHER, "driver_1", None, None), ("driver_1", "route_2")),
    (f"{RAV4}/driver_1/route_2", "hidden", (None, "driver_1", RAV4, None), ("driver_1", "route_2")),
    (ROUTE, "hidden", (None, None, None, ROUTE), ("hidden", ROUTE)),
]


def bundle(folder, dongle_id=None):
    write(folder / "vehicle_dynamics.csv", b"time_s,vEgo\n")
    write(folder / "metadata.json", json.dumps({"dongle_id": dongle_id}).encode())


@pytest.mark.parametrize(("folder", "dongle_id", "evidence", "key"), BUNDLES)
def test_a_bundle_states_evidence_and_keeps_its_format_1_key(tmp_path, folder, dongle_id, evidence, key):
    bundle(tmp_path / folder, dongle_id)
    (source,) = find(tmp_path)
    assert (source.device_id, source.label, source.folder_car, source.route_name) == evidence
    assert source.delivery == (str(tmp_path) if source.label else None)
    assert format_1_key(source) == key


def test_the_id_inside_a_log_outranks_its_path(tmp_path):
    write(tmp_path / OTHER / f"{ROUTE}--0" / "qlog", segment(0))
    (source,) = find(tmp_path)
    assert (source.device_id, format_1_key(source)) == (DEVICE, (OTHER, ROUTE))


@pytest.mark.parametrize("folder", ["driver_1/route_1", f"driver_1/{ROUTE}", ROUTE, f"{DEVICE}/trip"])
def test_a_name_alone_joins_nothing(tmp_path, folder):
    for delivery in ("january", "march"):
        bundle(tmp_path / delivery / folder)
    assert len(find(tmp_path)) == 2


def test_a_stored_format_1_source_opens():
    stored = {"format": "bundle", "name": "route_1", "path": "/x", "files": []}
    sources = [Source.model_validate_json(json.dumps(stored | {"device": one})) for one in (DEVICE, "driver_1", None)]
    assert [(one.device_id, one.label) for one in sources] == [(DEVICE, None), (None, "driver_1"), (None, None)]


def test_content_is_that_of_the_signal_file_also_in_an_archive(tmp_path):
    table = bytes(range(256)) * 5000
    with zipfile.ZipFile(tmp_path / "trip.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("imu.csv", b"other")
        archive.writestr("vehicle_dynamics.csv", table)
    (source,) = find(tmp_path)
    for size in (None, 0, 1_100_000, 2_000_000):
        assert content_of(source, size) == (len(table[:size]), xxhash.xxh3_128_hexdigest(table[:size]))
