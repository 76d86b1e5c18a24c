"""Through a CAN dropout `carState` repeats what was last heard. Those rows are no measurements."""

import polars as pl
import pytest

from tests.recordings.logs import decoded, event, opening, write_route
from tests.recordings.test_bundles import bundle

TIMEOUT = {"canValid": False, "canTimeout": True}


def kept(tmp_path, speed, flags, still=range(20, 70), flagged=range(22, 70), cuts=(40, 68)):
    """The rows that are kept of ten seconds at 10 Hz, in three segments."""
    messages = []
    for row in range(100):
        heard = still[0] if row in still else row
        state = {"vEgo": speed, "vEgoRaw": speed, "steeringTorque": heard, "canValid": True}
        messages.append(event(row / 10, carState=state | (flags(row) if row in flagged else {})))
    parts = (opening() + messages[start:end] for start, end in zip((0, *cuts), (*cuts, 100), strict=True))
    result = decoded(write_route(tmp_path, *parts))
    return [round(10 * time_s) for time_s in result.vehicle["time_s"]], result.notes


@pytest.mark.parametrize(
    ("speed", "flags"),
    [
        pytest.param(20, lambda _: TIMEOUT, id="a silent bus"),
        pytest.param(0, lambda _: TIMEOUT, id="a silent bus at a stop"),
        pytest.param(20, lambda _: {"canValid": False}, id="a log from before canTimeout"),
        pytest.param(20, lambda row: {"canErrorCounter": row}, id="no packets"),
    ],
)
def test_a_dropout_is_a_gap_across_segments(tmp_path, speed, flags):
    rows, notes = kept(tmp_path, speed, flags)
    assert rows == [*range(25), *range(70, 100)]
    assert notes == "45 vehicle rows were left out, since CAN had dropped out"


@pytest.mark.parametrize(
    "case",
    [
        pytest.param({"speed": 20, "flags": lambda _: TIMEOUT, "still": [0]}, id="another bus is silent"),
        pytest.param({"speed": 0, "flags": lambda _: TIMEOUT, "flagged": range(100)}, id="and the car stops"),
        pytest.param({"speed": 0, "flags": lambda _: {"canValid": False}}, id="parked, with a late message"),
        pytest.param({"speed": 20, "flags": lambda _: {"canErrorCounter": 3}}, id="steady, after old errors"),
    ],
)
def test_neither_a_flag_nor_stillness_alone_costs_a_row(tmp_path, case):
    assert kept(tmp_path, **case) == (list(range(100)), "")


@pytest.mark.parametrize(("flagged", "left_out"), [(True, range(25, 70)), (False, ())])
def test_a_bundles_flags_show_a_dropout_too(tmp_path, flagged, left_out):
    row = pl.int_range(100)
    is_out = row.is_between(21, 69)
    heard = pl.when(is_out).then(20).otherwise(row)
    frame = pl.select(time_s=row / 10, vEgo=20 + heard / 100, steeringAngleDeg=heard, canValid=~(is_out & flagged))
    result = decoded(bundle(tmp_path, frame.write_csv()))
    assert [round(10 * time_s) for time_s in result.vehicle["time_s"]] == [
        at for at in range(100) if at not in left_out
    ]
    assert ("45 vehicle rows were left out, since CAN had dropped out" in result.notes) == flagged
