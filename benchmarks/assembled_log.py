"""Full-rate rlogs, assembled since no real one is at hand: 135,000 CAN frames and about 23 MB a minute.

One is made up, and one is put together from real parts. The simulator's logs carry only the few messages that its
cars need, which would flatter any reader.
"""

import bz2
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from opendbc.can.packer import CANPacker

from baton_assets.recordings.can.car import car_of
from baton_assets.recordings.logs.schema import Event

CAR = "TOYOTA_RAV4"
_START_NS = 100 * 10**9
_FRAMES = 135_000
_UNKNOWN_SHARE = 0.35
"""Of the frames in comma2k19's minute of this car, this share has no message in the DBCs."""

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_NATIVE_HZ = {
    **dict.fromkeys(("carState", "carControl", "controlsState", "accelerometer", "gyroscope"), 100),
    **dict.fromkeys(("modelV2", "lateralPlan", "longitudinalPlan", "radarState", "driverStateV2"), 20),
    **dict.fromkeys(("driverMonitoringState", "roadEncodeIdx", "qRoadEncodeIdx", "driverEncodeIdx"), 20),
    "gpsLocationExternal": 10,
}

Frame = tuple[int, bytes, int]


def write_assembled_route(folder: Path, minutes: int, real: bool = False) -> Path:
    """Every minute is the same one, on a later clock."""
    messages = _real_minute() if real else _minute(np.random.default_rng(0))
    words = np.frombuffer(b"".join(messages), np.uint64).copy()
    starts = np.cumsum([0, *map(len, messages[:-1])]) // 8
    # logMonoTime is the first word after the segment table and the root pointer.
    clocks = starts + (words[starts] % 2**32 + 1).astype(np.int64) // 2 + 2
    route = folder / "0123456789abcdef_2024-01-01--00-00-00"
    for minute in range(minutes):
        (route / str(minute)).mkdir(parents=True)
        (route / str(minute) / "rlog.zst").write_bytes(zstandard.compress(words.tobytes(), 3))
        words[clocks] += 60 * 10**9
    return route


def _real_minute() -> list[bytes]:
    """comma2k19's CAN frames in packets of 10 ms, and a real qlog's events, each repeated up to its native rate."""
    arrays = REAL_DATA / "comma2k19" / "processed_log" / "CAN" / "raw_can"
    times, addresses, payloads, buses = (np.load(arrays / name).tolist() for name in ("t", "address", "data", "src"))
    car, packets, logged = car_of(CAR, {}), defaultdict(list), defaultdict(list)
    assert car
    for time, address, data, bus in zip(times, addresses, payloads, buses, strict=True):
        # NumPy has dropped the payload's trailing zeros.
        size = message.size if (message := car.message(bus, address)) else 8
        packets[int((time - times[0]) * 100)].append({"address": address, "dat": data.ljust(size, b"\0"), "src": bus})
    events = [(0, Event.new_message(carParams={"carFingerprint": CAR}))]
    events += [(tick * 10**7, Event.new_message(can=frames)) for tick, frames in packets.items() if tick < 6000]
    for event in Event.read_multiple_bytes(bz2.decompress(next(REAL_DATA.glob("routes/*/*/qlog.bz2")).read_bytes())):
        logged[event.which()].append(event.as_builder())
    for kind, hz in _NATIVE_HZ.items():
        own = logged[kind]
        events += [(at * 10**9 // hz, own[at * len(own) // (60 * hz)]) for at in range(60 * hz) if own]
    messages = []
    for time, event in sorted(events, key=lambda timed: timed[0]):
        event.logMonoTime = _START_NS + time
        event.clear_write_flag()
        messages.append(event.to_bytes())
    return messages


def _minute(random: np.random.Generator) -> list[bytes]:
    events: list[tuple[int, dict[str, Any]]] = [(0, {"carParams": {"carFingerprint": CAR}})]
    for tick, packet in enumerate(_packets(random)):
        bodies = [{"can": [{"address": at, "dat": data, "src": bus} for at, data, bus in packet]}, *_fast(random)]
        for body in (*bodies, *(_slow(random, tick // 5) if tick % 5 == 0 else ())):
            events.append((tick * 10**7 + int(random.integers(10**6)), body))
    return [Event.new_message(logMonoTime=_START_NS + time, **body).to_bytes() for time, body in events]


def _packets(random: np.random.Generator) -> list[list[Frame]]:
    """A third of the signals wander and the rest stand still. Counters and checksums are right."""
    car = car_of(CAR, {})
    assert car
    packets: list[list[Frame]] = [[] for _ in range(6000)]
    packers = {bus: CANPacker(car.dbcs[bus][0]) for bus in (0, 1)}
    messages = [(bus, message) for bus, packer in packers.items() for message in packer.dbc.msgs.values()]
    messages = [(bus, message) for bus, message in messages if message.sigs]
    for number in range(round(_FRAMES * (1 - _UNKNOWN_SHARE))):
        bus, message = messages[number % len(messages)]
        tick = int(number * 6000 / (_FRAMES * (1 - _UNKNOWN_SHARE)))
        moving = [signal for signal in list(message.sigs.values())[::3] if not signal.type and signal.name != "COUNTER"]
        values = {
            signal.name: signal.offset
            + signal.factor
            * int(2 ** min(signal.size - 1, 12) * (0.5 + 0.45 * np.sin(tick / 300 + at)) + random.random())
            for at, signal in enumerate(moving)
        }
        packets[tick].append(packers[bus].make_can_msg(message.address, bus, values))
    for number in range(round(_FRAMES * _UNKNOWN_SHARE)):
        packets[number % 6000].append((0x7A0 + number % 40, random.bytes(2) + bytes(6), number % 2))
    return packets


def _floats(random: np.random.Generator, count: int) -> list[float]:
    """The model's outputs have half precision."""
    return random.random(count).astype(np.float16).tolist()


def _fast(random: np.random.Generator) -> list[dict[str, Any]]:
    """The events at 100 Hz."""
    motion = dict(zip(("vEgo", "aEgo", "steeringAngleDeg", "steeringTorque"), random.random(4).tolist(), strict=True))
    return [
        {"carState": {**motion, "cruiseState": {"enabled": True}, "wheelSpeeds": {}}},
        {"carControl": {"latActive": True, "actuators": {"accel": random.random()}, "hudControl": {}}},
        {"controlsState": {"longControlState": "pid"}},
        {"selfdriveState": {"active": True}},
        {"accelerometer": {"acceleration": {"v": _floats(random, 3)}}},
        {"gyroscope": {"gyroUncalibrated": {"v": _floats(random, 3)}}},
        # Its padding stands for all the services that Baton doesn't read.
        {"lateralPlan": {"x1": random.bytes(60) + bytes(1400)}},
    ]


def _slow(random: np.random.Generator, frame: int) -> list[dict[str, Any]]:
    """The events at 20 Hz."""
    forecast = {f"{name}Probs": _floats(random, 5) for name in ("brakeDisengage", "gasDisengage", "steerOverride")}
    model = {
        "laneLines": [{"y": _floats(random, 33)} for _ in range(4)],
        "laneLineProbs": _floats(random, 4),
        "meta": {"disengagePredictions": {"t": [2, 4, 6, 8, 10], **forecast}},
        "action": {"desiredCurvature": random.random()},
        "x4": np.float32(_floats(random, 1000)).tobytes(),
    }
    lists = {"faceOrientation": 3, "facePosition": 2, "readyProb": 4, "notReadyProb": 2}
    face = {name: _floats(random, count) for name, count in lists.items()} | {"faceProb": random.random()}
    lead = {"status": True, "dRel": random.random(), "vRel": random.random()}
    return [
        {"modelV2": model},
        {"longitudinalPlan": {"hasLead": True}},
        {"radarState": {"leadOne": lead, "leadTwo": lead}},
        {"driverStateV2": {"leftDriverData": face, "rightDriverData": face}},
        {"driverMonitoringState": {"isRHD": False}},
        *({f"{camera}EncodeIdx": {"segmentId": frame}} for camera in ("road", "qRoad", "wideRoad", "driver")),
    ]
