"""A recording that stops early gives the same rows as far as it goes. The files themselves are cut here."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from baton_assets.recordings.compression import unpacked
from baton_assets.recordings.discovery import find
from baton_models.schema.channels import STREAMS
from tests.recordings.logs import decode_source, decoded, event, opening, write, write_route
from tests.recordings.test_bundles import bundle
from tests.recordings.test_can_only import CAR, as_candump

TABLES = (*STREAMS, "forecast", "gps")
SECONDS = 24


def assert_same_before(whole, cut, end_s):
    for name in TABLES:
        assert_frame_equal(*(one[name].filter(pl.col("time_s") < end_s) for one in (whole, cut)), check_exact=True)


def waking(generator):
    """A number that is zero until some time or for good, and now and then impossible."""
    start_s = generator.uniform(0, 1.5 * SECONDS)
    return lambda time_s: (time_s > start_s) * generator.choice((0, 1, 1, 1, 1, 1e6))


def random_events(generator):
    """Events of every generation, each kind during a span of its own."""
    a, b, c, d, e, f = (waking(generator) for _ in range(6))
    place = {"latitude": 1, "longitude": 2, "hasFix": True}
    bodies = {
        "carControl": lambda t: {"latActive": bool(a(t)), "actuators": {"accel": b(t)}},
        "controlsState": lambda t: {"active": bool(c(t)), "longControlState": int(bool(d(t)))},
        "selfdriveState": lambda t: {"active": bool(e(t))},
        "modelV2": lambda t: {"action": {"desiredCurvature": a(t)}},
        "drivingModelData": lambda t: {"action": {"desiredAcceleration": b(t)}},
        "lateralPlan": lambda t: {"laneChangeState": int(bool(c(t)))},
        "longitudinalPlan": lambda t: {"hasLead": bool(d(t))},
        "radarState": lambda t: {"leadOne": {"status": bool(e(t)), "dRel": f(t), "aRel": a(t)}},
        "driverStateV2": lambda t: {"leftDriverData": {"faceProb": b(t)}, "rightDriverData": {"eyesVisibleProb": c(t)}},
        "driverState": lambda t: {"occludedProb": d(t)},
        "driverMonitoringState": lambda t: {"isRHD": bool(f(t))},
        "driverMonitoringStateV2": lambda t: {"isRHD": True},
        "accelerometer": lambda t: {"acceleration": {"v": [9, a(t), 0]}, "source": 8 * bool(e(t))},
        "gyroscope": lambda t: {"gyroUncalibrated" if f(t) else "gyro": {"v": [t, 0, 0]}},
        "gpsLocation": lambda t: place | {"speed": t},
        "gpsLocationExternal": lambda t: place,
    }
    pedals = {"brake": a, "gasDEPRECATED": b, "steeringTorque": c}
    flags = {"brakePressed": d, "gasPressed": e, "steeringPressed": f}
    events = [
        (t, "carState", {name: one(t) for name, one in pedals.items()} | {n: bool(one(t)) for n, one in flags.items()})
        for t in (at / 2 for at in range(2 * SECONDS))
    ]
    for kind, body in bodies.items():
        start_s = generator.uniform(0, SECONDS)
        times = (start_s + at * 0.7 for at in range(generator.randrange(30)))
        events += [(t, kind, body(t)) for t in times if t < SECONDS]
    return [(t, event(t, **{kind: body})) for t, kind, body in sorted(events, key=lambda one: one[0])]


@pytest.mark.parametrize("seed", range(6))
def test_a_log(tmp_path, seed):
    generator = random.Random(seed)
    events, start = random_events(generator), opening(None)

    def until(end_s):
        spans = ((0, min(end_s, 12)), (12, end_s))
        segments = [start + [one for t, one in events if low <= t < high] for low, high in spans if low < high]
        return decoded(write_route(tmp_path / str(end_s), *segments))

    whole = until(SECONDS)
    for end_s in (generator.uniform(1, SECONDS) for _ in range(3)):
        assert_same_before(whole, until(end_s), end_s)


@pytest.mark.parametrize("seed", range(3))
def test_a_bundle(tmp_path, seed):
    generator, times = random.Random(seed), [at / 2 for at in range(2 * SECONDS)]
    names = {name: [channel.name for channel in channels] for name, channels in STREAMS.items()}
    names["vehicle_dynamics"] += ["canValid", "canTimeout"]
    names["gps"] = ["lat", "hasFix", "hAcc", "gps_phone_lat", "gps_phone_lon"]
    frames = {
        name: pl.DataFrame(
            {"time_s": times} | {one: list(map(waking(generator), times)) for one in columns}, strict=False
        )
        for name, columns in names.items()
    }
    frames["gps"] = frames["gps"].with_columns(lon=1)

    def until(end_s):
        files = {f"{name}_csv": frame.filter(pl.col("time_s") < end_s).write_csv() for name, frame in frames.items()}
        return decoded(bundle(tmp_path / str(end_s), car="unknown", **files))

    whole = until(SECONDS)
    for end_s in (generator.uniform(1, SECONDS) for _ in range(3)):
        assert_same_before(whole, until(end_s), end_s)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["c0ffee00c0ffee01", "c0ffee00c0ffee03"])
def test_a_real_log(real_data, tmp_path, device):
    (source,) = (source for source in find(real_data / "routes") if source.device_id == device)
    whole = decode_source(source, tmp_path)
    with next(open(file.path, "rb") for file in source.files if file.role == "qlog") as file:  # noqa: PTH123
        data = unpacked(file).read()
    for share in (0.1, 0.5):
        folder = write(tmp_path / str(share) / "x--0" / "qlog", data[: int(share * len(data))]).parent
        cut = decoded(folder, car=whole.facts.vehicle_model)
        # A log is written in about the order of its times.
        assert_same_before(whole, cut, cut.vehicle["time_s"][-1] - 0.2)


@pytest.mark.parametrize("kind", ["log", "bundle", "candump"])
def test_a_source_can_ask_for_the_cut(tmp_path, kind):
    if kind == "log":
        write_route(tmp_path, opening() + [one for _, one in random_events(random.Random(0))])
    elif kind == "bundle":
        bundle(tmp_path, pl.select(time_s=pl.int_range(50) / 10 + 50_000, vEgo=1).write_csv())
    else:
        as_candump(tmp_path)
    (source,) = find(tmp_path, CAR)
    whole, cut = (decode_source(source.model_copy(update={"until_s": end_s}), tmp_path) for end_s in (None, 0.75))
    assert 0 < cut.vehicle["time_s"].max() < 0.77 < whole.vehicle["time_s"].max()
    assert_same_before(whole, cut, 0.75)
