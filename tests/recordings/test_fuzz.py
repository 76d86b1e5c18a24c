"""Any bytes give rows or a clear error. Set FUZZ_ROUNDS for a longer run.

The kernels are run as plain Python too, where NumPy raises on an index past the end and `Guarded` on one below zero.
"""

import os
import random
import zipfile

import numpy as np
import pytest
import zstandard

from baton_assets.recordings.discovery import find
from baton_assets.recordings.logs import wire
from baton_assets.recordings.logs.events import FIELDS
from baton_assets.recordings.logs.reader import read_log
from baton_assets.recordings.source import RecordingError
from baton_assets.recordings.tables import ROUTE_TABLES
from tests.recordings.logs import can, decode_source, opening, segment, write, write_route
from tests.recordings.test_archives import archive
from tests.recordings.test_bundles import SAVED, bundle
from tests.recordings.test_can_only import CAR, as_candump, as_comma2k19, packets
from tests.recordings.test_wire import random_log

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
EDGES = [
    b"\xff" * 8,
    bytes(8),
    b"\x02\0\0\0\1\0\0\0",
    b"\x06\0\0\0\0\0\0\0",
    b"\xfc\xff\xff\xff\1\0\1\0",
    b'"',
    b",",
    b"\n",
    b"e999",
]


def mutated(data, generator):
    data = bytearray(data)
    for _ in range(generator.choice((1, 3, 10))):
        at, how = generator.randrange(len(data) or 1), generator.randrange(12)
        if how < 6 and data:
            data[at] ^= 1 << generator.randrange(8)
        elif how < 10:
            edge = generator.choice(EDGES)
            at -= at % len(edge)
            data[at : at + len(edge)] = edge
        elif how == 10:
            data[at:at] = generator.randbytes(generator.choice((1, 8)))
        else:
            del data[at : at + generator.choice((1, 8, 10**6))]
    return bytes(data)


def raw_log(folder):
    frames = [can(time, *frames) for time, frames in packets()[:40]]
    return write_route(folder, [*opening(), *frames, random_log([*FIELDS, "can"], 2 * len(FIELDS))])


def zip_of(folder, method):
    with zipfile.ZipFile(folder / "a.zip", "w", method) as packed:
        packed.writestr("x--0/rlog", b"".join(segment(0)[:5]))


FULL = "time_s,vEgo,canValid,steeringAngleDeg,cs_longControlState\n"
FULL += "".join(f"{27000 + at / 2},9,{at < 5},1,pid\n" for at in range(12))
GPS = "time_s,lat,lon,flags,hAcc,unix_s\n27000,1,2,0,3,1700000000\n27001,1,2,1,3,1700000001\n"

SAMPLES = {
    "log": (raw_log, 60),
    "packed log": (lambda folder: write_route(folder, zstandard.compress(b"".join(segment(0)))), 20),
    "clean bundle": (bundle, 60),
    "bundle with flags and GPS": (lambda folder: bundle(folder, FULL, gps_csv=GPS), 40),
    "saved bundle": (
        lambda folder: bundle(folder, SAVED["semicolons and decimal commas"], metadata_json='{"a": 1}'),
        40,
    ),
    "zip": (lambda folder: archive(folder / "a.zip", {"x--0/rlog": b"".join(segment(0))}), 40),
    "bzip2 zip": (lambda folder: zip_of(folder, zipfile.ZIP_BZIP2), 20),
    "lzma zip": (lambda folder: zip_of(folder, zipfile.ZIP_LZMA), 20),
    "tar": (lambda folder: archive(folder / "a.tar", {"x" * 200 + "--0/rlog": b"".join(segment(0)[:5])}), 30),
    "candump": (as_candump, 5),
    "comma2k19": (as_comma2k19, 8),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", SAMPLES)
def test_any_bytes_give_rows_or_a_clear_error(tmp_path, kind):
    lay_out, rounds = SAMPLES[kind]
    lay_out(tmp_path)
    originals, generator = (
        {path: path.read_bytes() for path in sorted(tmp_path.rglob("*")) if path.is_file()},
        random.Random(0),
    )
    for attempt in range(rounds * ROUNDS):
        path = generator.choice(list(originals))
        path.write_bytes(mutated(originals[path], generator))
        os.utime(path, ns=(attempt, attempt))
        for source in find(tmp_path, CAR):
            try:
                result = decode_source(source, tmp_path)
            except RecordingError as error:
                assert str(error).startswith(str(tmp_path))
                continue
            assert result.vehicle.height
            for name in ROUTE_TABLES.keys() - {"can", "frame_times"}:
                assert result[name]["time_s"].is_sorted()
        path.write_bytes(originals[path])


class Guarded(np.ndarray):
    def __getitem__(self, index):
        assert not isinstance(index, int | np.integer) or index >= 0
        return super().__getitem__(index)


def interpreted(module, monkeypatch, *entry_points):
    for name, kernel in vars(module).items():
        if hasattr(kernel, "py_func"):
            monkeypatch.setattr(module, name, kernel.py_func)
    for name in entry_points:
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda data, *rest, function=function: function(data.view(Guarded), *rest))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_log_kernels_stay_in_bounds(tmp_path, monkeypatch):
    interpreted(wire, monkeypatch, "index_events", "gather", "list_sizes", "list_items", "text_span", "can_frames")
    generator, broken = random.Random(0), 0
    for attempt in range(150 * ROUNDS):
        # One message alone, so that the buffer ends where the message does.
        name = generator.choice(("can", "can", "sensorEvents", "modelV2", "radarState", "initData"))
        path = write(
            tmp_path / "0123456789abcdef" / "x--0" / "rlog", mutated(random_log([name], 1, attempt), generator)
        )
        broken += read_log(find(path)[0].files[0]).broken
    assert broken > 10
