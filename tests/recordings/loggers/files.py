"""One short drive's CAN frames, written as each logger writes them."""

from datetime import UTC, datetime
from functools import cache

import can
from opendbc.can.packer import CANPacker

CAR, DBC, START_S = "TOYOTA_RAV4", "toyota_new_mc_pt_generated", 1_700_000_000


@cache
def drive(seconds=1.0, hz=100):
    """Each frame's time, channel, address and bytes. The car gains 1 m/s², and cruise engages half way."""
    packer, frames = CANPacker(DBC), []
    for tick in range(round(seconds * hz)):
        time = tick / hz
        messages = {
            "WHEEL_SPEEDS": {f"WHEEL_SPEED_{at}": 72 + 3.6 * time for at in ("FL", "FR", "RL", "RR")},
            "STEER_ANGLE_SENSOR": {"STEER_ANGLE": 1.5 * (tick % 7)},
            "PCM_CRUISE": {"CRUISE_ACTIVE": time >= seconds / 2, "GAS_RELEASED": 1},
        }
        for at, (name, values) in enumerate(messages.items()):
            address, data, _ = packer.make_can_msg(name, 0, values)
            frames.append((round(time + at * at / 1e4, 6), 0, address, data))
        frames.append((round(time + 5e-4, 6), 0, 0x18DAF110, bytes([tick % 256, 0, 7])))
    return tuple(frames)


def lines(line, header=""):
    def text(frames):
        return (header + "".join(line(*frame) + "\n" for frame in frames)).encode()

    return text


def address_of(address):
    return f"{address:08X}" if address > 0x7FF else f"{address:03X}"


def printed(stamp=lambda time: f"{START_S + time:.6f}", flags="", shown=lambda data: data.hex(" ").upper()):
    return lines(
        lambda t, bus, at, data: f" ({stamp(t)})  can{bus}  {flags}{address_of(at)}   [{len(data)}]  {shown(data)}"
    )


def deltas(frames):
    return [(time - before[0], *rest) for (time, *rest), before in zip(frames, (frames[0], *frames), strict=False)]


def from_zero(time):
    return f"{time:010.6f}"


candump = lines(lambda t, bus, at, data: f"({START_S + t:.6f}) can{bus} {address_of(at)}#{data.hex().upper()}")
savvycan = lines(
    lambda t, bus, at, data: f"{round(t * 1e6)},{at:08X},false,Rx,{bus},{len(data)},{data.hex(',').upper()},",
    "Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2,D3,D4,D5,D6,D7,D8\n",
)
libpanda = lines(
    lambda t, bus, at, data: f"{START_S + t:.6f},{bus},{at},{data.hex()},{len(data)}",
    "Time,Bus,MessageID,Message,MessageLength\n",
)
relative_asc = lines(
    lambda t, bus, at, data: (
        f"{t:11.6f} {bus + 1}  {at}{'x' * (at > 0x7FF)}  Rx   d {len(data)} {' '.join(map(str, data))}"
    ),
    "date Di Nov 14 22:13:20 2023\nbase dec  timestamps relative\n",
)
old_trc = lines(
    lambda t, bus, at, data: f"   1)  {t * 1000:.3f}  Rx  {at:04X}  {len(data)}  {data.hex(' ')}".replace(".", ","),
    ";$FILEVERSION=1.1\n;$STARTTIME=45244,9259\n",
)

TEXTS = {
    "candump-l.log": candump,
    "candump-ta.log": printed(),
    "candump-tz.log": printed(from_zero),
    "candump-td.log": lambda frames: printed(from_zero)(deltas(frames)),
    "candump-tA.log": printed(lambda time: f"{datetime.fromtimestamp(START_S + time, UTC):%Y-%m-%d %H:%M:%S.%f}"),
    "candump-N.log": printed(lambda time: f"{START_S + time:.6f}000"),
    "x.txt": printed(flags="RX - -  "),
    "a.txt": printed(shown=lambda data: f"{data.hex(' ')}   'AB.#[3]'"),
    "i.txt": printed(shown=lambda data: " ".join(f"{byte:08b}" for byte in data)),
    "S.txt": printed(shown=lambda data: data[::-1].hex("`")),
    "c.txt": lambda frames: printed()(frames).replace(b"can0", b"\x1b[31mcan0\x1b[0m"),
    "8.txt": lambda frames: printed()(frames).replace(b"[8]", b"{C}"),
    "powershell.log": lambda frames: candump(frames).decode().replace("\n", "\r\n").encode("utf-16"),
    "savvycan.csv": savvycan,
    "savvycan in a spreadsheet.CSV": lambda frames: (
        b"Drive 1\n\n"
        + savvycan(frames).replace(b",0", b",").replace(b",Rx,,", b",Rx,0,").replace(b",", b";").lower().rstrip()
    ),
    "libpanda.csv": libpanda,
    "relative.asc": lambda frames: relative_asc(deltas(frames)),
    "old.trc": old_trc,
}
BY_PYTHON_CAN = ("drive.asc", "drive.blf", "drive.trc", "drive.mf4", "drive.log")


def write_frames(path, frames):
    """In the style that its name stands for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.name in TEXTS:
        path.write_bytes(TEXTS[path.name](frames))
        return path
    first = path.suffix == ".mf4"
    with can.Logger(path) as logger:
        # An MF4 file counts from the moment when it was opened.
        start_s = datetime.now(UTC).timestamp() // 1 + 1 if first else START_S
        for time, channel, address, data in frames:
            flags = {"is_extended_id": address > 0x7FF, "is_fd": len(data) > 8}
            logger(can.Message(start_s + time, address, channel=channel + first, data=data, **flags))
    return path
