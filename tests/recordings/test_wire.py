"""The offset reader against pycapnp, and the subset schema against openpilot's full one."""

import json
import math
import random
import struct
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import capnp
import numpy as np
import pytest

from baton_assets.recordings.can.frames import joined
from baton_assets.recordings.compression import head
from baton_assets.recordings.discovery import find
from baton_assets.recordings.logs.events import FIELDS
from baton_assets.recordings.logs.reader import read_log
from baton_assets.recordings.logs.schema import Event
from baton_assets.recordings.rows import stacked
from tests.recordings.logs import write


def read(path):
    return read_log(find(path)[0].files[0])


def which(union):
    try:
        return str(union.which())
    except capnp.KjException:
        return None


def stock_value(body, path):
    """NaN for what the writer left out."""
    for step in path.split("."):
        if step.isdigit():
            if int(step) >= len(body):
                return math.nan
            body = body[int(step)]
            continue
        field = body.schema.fields[step].proto
        if field.discriminantValue != 0xFFFF and which(body) != step:
            return math.nan
        if field.slot.type.which() == "struct" and not body._has(step):
            return math.nan
        body = getattr(body, step)
    return float(getattr(body, "raw", body))


def assert_same_as_pycapnp(log, data, every=1, may_be_older=False):
    events = {name: [] for name in FIELDS}
    for event in Event.read_multiple_bytes(data):
        if (name := which(event)) in FIELDS:
            body = getattr(event, name)
            events[name] += [(event.logMonoTime, item) for item in (body if name == "sensorEvents" else [body])]
    for name, paths in FIELDS.items():
        rows = stacked(log.events[name])
        assert rows.time.tolist() == [time for time, _ in events[name]]
        for column, path in paths.items():
            if not path.endswith("?"):
                ours, stock = rows[column][::every], [stock_value(body, path) for _, body in events[name][::every]]
                # pycapnp reads a field that the writer's schema didn't have yet as 0.
                ours = np.where(np.isnan(ours) & (np.array(stock) == 0) & may_be_older, 0, ours)
                np.testing.assert_array_equal(ours, stock, err_msg=f"{name}.{path}")


def random_struct(schema, generator):
    names = [*schema.non_union_fields, *generator.sample(schema.union_fields, bool(schema.union_fields))]
    values = {name: random_value(schema.fields[name], generator) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def random_value(field, generator):
    kind = field.proto.slot.type
    if kind.which() in ("struct", "list", "data") and generator.random() < 0.15:
        return None
    if kind.which() == "struct":
        return random_struct(field.schema, generator)
    if kind.which() == "list":
        items, item = range(generator.randrange(6)), str(kind.list.elementType.which())
        if item == "struct":
            return [random_struct(field.schema.elementType, generator) for _ in items]
        return [generator.gauss(0, 9) for _ in items] if item == "float32" else None
    if kind.which() == "enum":
        return generator.choice(list(field.schema.enumerants))
    name = str(kind.which())
    if "int" in name:
        bits = int(name.split("int")[1])
        return generator.getrandbits(min(bits, 53)) - (name[0] == "i") * 2 ** (min(bits, 53) - 1)
    drawn = {"bool": generator.random() < 0.5, "data": generator.randbytes(generator.randrange(65)), "text": "abc"}
    return drawn.get(name, generator.gauss(0, 99))


def random_log(names, count, seed=0):
    """Half of the messages start in a tiny segment, so that their pointers lead to other segments."""
    generator, messages = random.Random(seed), []
    for time in range(count):
        name = names[time % len(names)]
        builder = capnp._MallocMessageBuilder(generator.choice((1, 4, 9, 1024)))
        root = builder.init_root(Event)
        root.from_dict({"logMonoTime": time, name: _present(name, generator)})
        messages.append(root.to_bytes())
    return b"".join(messages)


def _present(name, generator):
    while (value := random_value(Event.schema.fields[name], generator)) is None:
        pass
    return value


def test_every_field_of_random_messages_equals_pycapnp(tmp_path):
    data = random_log(list(FIELDS), 12 * len(FIELDS))
    log = read(write(tmp_path / "rlog", data))
    assert (log.broken, log.ending) == (0, None)
    assert_same_as_pycapnp(log, data)


def test_can_frames_of_every_length_equal_pycapnp(tmp_path):
    data = random_log(["can"], 200)
    frames = joined(read(write(tmp_path / "rlog", data)).frames)
    stock = [(event.logMonoTime, frame) for event in Event.read_multiple_bytes(data) for frame in event.can]
    assert np.repeat(frames.time, frames.count).tolist() == [time for time, _ in stock]
    assert list(zip(frames.address, frames.bus, frames.size, strict=True)) == [
        (frame.address, frame.src, len(frame.dat)) for _, frame in stock
    ]
    assert frames.payload.tobytes() == b"".join(frame.dat + bytes(-len(frame.dat) % 8) for _, frame in stock)


def test_a_double_far_pointer_is_followed(tmp_path):
    plain = Event.new_message(logMonoTime=7, carState={"vEgo": 3.5}).to_bytes()
    root, body = plain[8:16], plain[16:]
    segments = [struct.pack("<II", 2 | 4, 1), struct.pack("<II", 2, 2) + root, body]
    data = struct.pack("<4I", 2, *(len(segment) // 8 for segment in segments)) + b"".join(segments)
    log = read(write(tmp_path / "rlog", data))
    assert log.events["carState"][0]["vEgo"].tolist() == [3.5]
    assert_same_as_pycapnp(log, data)


def test_messages_that_straddle_the_buffer_are_whole(tmp_path):
    padding = Event.new_message(lateralPlan={"x1": bytes(700_001)}).to_bytes()
    messages = [Event.new_message(logMonoTime=time, carState={"vEgo": time}).to_bytes() + padding for time in range(40)]
    log = read(write(tmp_path / "rlog.zst", messages))
    assert stacked(log.events["carState"])["vEgo"].tolist() == list(range(40))
    assert (log.messages, log.ending) == (80, None)


def test_real_logs_equal_pycapnp(real_data):
    for source in find(real_data / "routes"):
        file = next(file for file in source.files if file.role == "qlog")
        with Path(file.path).open("rb") as opened:
            assert_same_as_pycapnp(read_log(file), head(opened, 2**22), every=7, may_be_older=True)


# It runs in a process of its own: the full schema and opendbc's can't be loaded together.
LAYOUT = """
import capnp, json, sys
def layout(struct, path=""):
    found = {}
    for field in struct.fields.values():
        if field.proto.which() == "slot":
            here, kind = f"{path}/{field.proto.ordinal.explicit}", field.proto.slot.type
            found[here] = [field.proto.name, str(kind.which()), field.proto.slot.offset, field.proto.discriminantValue]
            if kind.which() == "struct":
                found |= layout(field.schema, here)
            elif kind.which() == "list" and kind.list.elementType.which() == "struct":
                found |= layout(field.schema.elementType, here)
    return found
"""


def test_the_subset_schema_has_the_layout_of_openpilots():
    package = find_spec("openpilot_logging")
    if package is None:
        pytest.skip("openpilot-logging is not installed")
    schema = Path(package.origin).parent / "cereal" / "log.capnp"
    script = f"{LAYOUT}\nprint(json.dumps(layout(capnp.load(sys.argv[1]).Event.schema)))"
    full = json.loads(subprocess.run([sys.executable, "-c", script, schema], capture_output=True, check=True).stdout)
    exec(LAYOUT, scope := {})
    compared = 0
    for path, (name, kind, *place) in scope["layout"](Event.schema).items():
        if path in full and kind != "void" and not path.startswith("/69/"):
            assert place == full[path][2:], path
            if not name.startswith("x"):
                assert name.removesuffix("DEPRECATED") in full[path][0] or path.startswith(("/22/", "/23/")), path
                compared += 1
    assert compared > 200
