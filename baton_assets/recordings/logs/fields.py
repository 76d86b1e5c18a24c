"""Dotted field names, turned by the schema into the offsets that `wire.gather` follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from baton_assets.recordings.logs import wire
from baton_assets.recordings.logs.schema import Event

_NOT_IN_A_UNION = 0xFFFF
_MAX_STEPS = 4
_READ_AS = {
    "float32": (wire.FLOAT32, 32),
    "float64": (wire.FLOAT64, 64),
    "bool": (wire.UNSIGNED, 1),
    "enum": (wire.UNSIGNED, 16),
    **{f"uint{bits}": (wire.UNSIGNED, bits) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": (wire.SIGNED, bits) for bits in (8, 16, 32, 64)},
}

KINDS: dict[str, int] = {name: Event.schema.fields[name].proto.discriminantValue for name in Event.schema.union_fields}
"""Each event's tag in the union."""


@dataclass(frozen=True)
class Program:
    columns: tuple[str, ...]
    steps: np.ndarray
    leaves: np.ndarray
    is_list: bool
    """The event is a list, and the fields are its items'."""


def compile_fields(event: str, paths: dict[str, str]) -> Program:
    """`paths` maps a column to a path such as `laneLines.1.y.0`. One that ends in `?` asks if the field existed."""
    field = Event.schema.fields[event]
    is_list = field.proto.slot.type.which() == "list"
    schema = field.schema.elementType if is_list else field.schema
    steps = np.zeros((len(paths), _MAX_STEPS, 4), np.int64)
    leaves = np.zeros((len(paths), 5), np.int64)
    last = None
    for at, path in enumerate(paths.values()):
        walk, leaf = _walk(schema, path.split("."))
        walk = walk if is_list else [(field.proto.slot.offset, wire.NO_ITEM, -1, 0), *walk]
        steps[at, : len(walk)] = np.reshape(walk, (-1, 4))
        leaves[at] = len(walk), *leaf, walk == last
        last = walk
    return Program(tuple(paths), steps, leaves, is_list)


def slot(struct: Any, name: str) -> int:
    """A pointer's place among the struct's pointers, or a number's offset in its own widths."""
    return struct.fields[name].proto.slot.offset


def _walk(struct: Any, path: list[str]) -> tuple[list[tuple[int, ...]], tuple[int, int, int]]:
    name, *rest = path
    if name.endswith("?"):
        return [], (wire.HAS_SLOT, slot(struct, name[:-1]), 0)
    field = struct.fields[name]
    kind, offset, tag = field.proto.slot.type, field.proto.slot.offset, field.proto.discriminantValue
    if not rest:
        how, width = _READ_AS[str(kind.which())]
        return [], (how, offset * width, width)
    union = (-1, 0) if tag == _NOT_IN_A_UNION else (struct.node.struct.discriminantOffset * 16, tag)
    if kind.which() == "struct":
        steps, leaf = _walk(field.schema, rest)
        return [(offset, wire.NO_ITEM, *union), *steps], leaf
    step = (offset, int(rest[0]), *union)
    if len(rest) == 1:
        how, width = _READ_AS[str(kind.list.elementType.which())]
        return [step], (how, 0, width)
    steps, leaf = _walk(field.schema.elementType, rest[1:])
    return [step, *steps], leaf
