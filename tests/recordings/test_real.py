"""The real recordings, against values read with openpilot's own tools."""

import io

import numpy as np
import polars as pl
import pytest

from baton_assets.recordings.discovery import find
from tests.drives import device, route_name, write_bundle
from tests.recordings.logs import decode_source, decoded

ROUTES = {
    "c0ffee00c0ffee01": ("TOYOTA_COROLLA_TSS2", 579, 57.81, 26.1375, [7.11, 7.31, 16.51, 16.61, 26.11]),
    "c0ffee00c0ffee02": ("TESLA_MODEL_3", 1768, 176.74, 6.3991, [58.04, 127.74, 140.04, 144.04]),
    "c0ffee00c0ffee03": ("TESLA_MODEL_3", 2090, 208.89, 8.2093, [18.09, 137.89, 142.09, 170.09]),
}


def changes(vehicle):
    active = pl.max_horizontal("cc_latActive", "cruiseState_enabled").fill_null(0)
    return vehicle.filter(active.diff() != 0)["time_s"].to_list()


@pytest.mark.parametrize("device", ROUTES)
def test_real_routes(real_data, tmp_path, device):
    model, rows, span, speed, transitions = ROUTES[device]
    (source,) = (source for source in find(real_data / "routes") if source.device_id == device)
    result = decode_source(source, tmp_path)
    assert (result.facts.vehicle_model, result.vehicle.height) == (model, rows)
    assert result.vehicle["time_s"].max() == pytest.approx(span, abs=0.005)
    assert result.vehicle["vEgo"].mean() == pytest.approx(speed, abs=1e-4)
    assert changes(result.vehicle) == pytest.approx(transitions, abs=0.005)
    retired = [result.vehicle["gas"], *result["driver_state"].select("occludedProb", "readyProb_1")]
    assert [column.is_null().all() for column in retired] == [model == "TESLA_MODEL_3"] * 3
    assert result["frame_times"].filter(role="qcamera", segment=0)["frame"].to_list()[:1100] == list(range(1100))
    assert [note.partition(";")[0] for note in result.facts.notes] == (
        ["segment 3: its qlog is cut off or damaged"] if device.endswith("3") else []
    )
    assert result.vehicle["brake"].is_null().all()
    everything = result.facts.model_dump_json().encode() + b"".join(result.files.values())
    assert not any(secret in everything for secret in (b"c0ffee", b"PLANTEDVIN", b"planted-secret"))


def test_comma2k19_matches_commas_own_decoding(real_data, tmp_path):
    result = decoded(real_data / "comma2k19", tmp_path, car="TOYOTA_RAV4")
    signals = result.signals.filter(bus=0)

    def ours(*names):
        return np.sum([signals.filter(signal=name, message=message)["value"] for message, name in names], axis=0)

    def published(name):
        return (np.load(real_data / "comma2k19/processed_log/CAN" / name / part).ravel() for part in ("t", "value"))

    wheels = ours(*(("WHEEL_SPEEDS", f"WHEEL_SPEED_{wheel}") for wheel in ("FL", "FR", "RL", "RR"))) / 4 / 3.6
    angle = ours(("STEER_ANGLE_SENSOR", "STEER_ANGLE"), ("STEER_ANGLE_SENSOR", "STEER_FRACTION"))
    for name, decoded_values, channel, tolerance in (
        ("speed", wheels, "vEgo", 0.05),
        ("steering_angle", angle, "steeringAngleDeg", 0.2),
    ):
        time, values = published(name)
        np.testing.assert_allclose(decoded_values, values, atol=1e-6)
        rows = result.vehicle.drop_nulls(channel)
        at_rows = np.interp(rows["time_s"].to_numpy() + result.facts.origin_s, time, values)
        assert np.abs(rows[channel].to_numpy() - at_rows).mean() < tolerance
    # This car's 0x262 has 5 bytes, as its DBC says. Its checksum fails only when padded to the array's 8.
    steering_status = pl.read_parquet(io.BytesIO(result.files["can.parquet"])).filter(bus=0, address=0x262)
    assert (len(steering_status[0, "times"]), len(steering_status[0, "bad_checksums"])) == (1499, 0)
    assert changes(result.vehicle) == pytest.approx([9.015], abs=0.011)
    assert result.vehicle["cc_latActive"].is_null().all()
    assert result["imu"]["accel_x"].mean() == pytest.approx(9.8, abs=0.3)
    assert (result["gps"].height, result["frame_times"].height) == (579, 1200)


def test_a_drive_from_can_alone_is_known_again_as_a_bundle(real_data, tmp_path):
    result = decoded(real_data / "comma2k19", tmp_path, car="TOYOTA_RAV4")
    again = write_bundle(tmp_path / "in", device(0), route_name(0), {"vehicle_dynamics": result.vehicle})
    assert set(result.facts.marks) & set(decoded(again).facts.marks)
