"""A drive as raw openpilot logs, a segment a minute: rlogs with CAN, or qlogs if the route is thinned."""

from itertools import groupby
from pathlib import Path

import zstandard

from baton_assets.recordings.logs.schema import Event
from baton_assets.recordings.simulator.drive import Drive
from baton_assets.recordings.simulator.messages import Message, can_messages, signal_messages
from baton_assets.recordings.simulator.plan import DEVICE_TYPE, SEGMENT_S, THINNED_HZ, keyed

_START_UP_S = 1.5
"""From the logger's start to the first vehicle row."""
_FIRST_BLOCK_WORDS = 128
"""Enough for any one message. The default block takes longer to clear than a message takes to fill."""


def write_logs(drive: Drive, folder: Path) -> None:
    route = drive.route
    full = route.vehicle_hz > THINNED_HZ
    origin_ns = int(keyed("boot", *route.seed).integers(30 * 10**9, 3000 * 10**9))

    def encode(message: Message) -> bytes:
        time_s, kind, fields = message
        stamp = origin_ns + round(time_s * 1e9)
        return bytes(Event.new_message(_FIRST_BLOCK_WORDS, logMonoTime=stamp, **{kind: fields}).to_bytes())

    device = {"dongleId": route.driver.device, "deviceType": DEVICE_TYPE, "version": route.driver.software}
    messages = sorted([*(can_messages(drive) if full else ()), *signal_messages(drive)], key=lambda message: message[0])
    for segment, logged in groupby(messages, lambda message: int(message[0] // SEGMENT_S)):
        # Every segment opens with the route's initData, under its first time.
        opening = [
            (-_START_UP_S, "initData", device),
            (segment * SEGMENT_S, "carParams", {"carFingerprint": route.car}),
        ]
        path = folder / str(segment) / ("rlog.zst" if full else "qlog.zst")
        path.parent.mkdir(parents=True)
        path.write_bytes(zstandard.compress(b"".join(map(encode, [*opening, *logged]))))
