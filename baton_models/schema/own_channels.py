"""The channels that a recipe adds to the protocol's, each from CAN signals or from a formula."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from baton_models.schema import formulas
from baton_models.schema.channels import CHANNELS, Channel, Group

MAX_CHANNELS = 200
_ANY_FLOAT32 = 3.5e38
_RESERVED = {"time_s", "end_s", "route_id", "window_id", *formulas.KEYWORDS, *formulas.FUNCTIONS}
_PRIVATE_WORDS = re.compile(
    r"\b(?:\w*gps\w*|gnss|pps|psng|latitude|longitude|location|geo\w*|altitude|compass|cmps|heading|nav|navi\w*|street|map"
    r"|vin|ident|serial|odo|odom\w*|mileage|kilomet\w*|km stand"
    r"|clock|clk|utc|date|year|month|day|hours?|hrs|minutes?|uhr\w*|uh|jahr|monat|datum|time$)\b"
)
"""Words of a DBC's names that tell the place, the car's identity or the date."""


class OwnChannel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    sql: str | None = Field(default=None, max_length=formulas.MAX_LENGTH)
    """A formula of one grid row's channels."""
    can: tuple[Annotated[str, Field(pattern=r"^\w+\.\w+$")], ...] = Field(default=(), max_length=50)
    """CAN signals, as MESSAGE.SIGNAL. The first that has a value counts."""
    groups: tuple[Group, ...] | None = None
    """The groups that it is in. Required with `can`; a formula is also in those of its inputs."""
    private: bool | None = None
    """Keeps it out of every release. By default it is private if a signal's name suggests a place, a date or an id."""
    meaning: str = Field(default="", max_length=200)
    """For the data dictionary."""
    unit: str = Field(default="", max_length=20)
    """For the data dictionary."""

    @model_validator(mode="after")
    def _one_source(self) -> "OwnChannel":
        if (self.sql is None) == (not self.can):
            raise ValueError("give either sql or can")
        if self.can and self.groups is None:
            raise ValueError(
                f"a CAN channel needs groups, so that the tasks which must not see it don't: any of "
                f"{', '.join(get_args(Group))}, or [] for none"
            )
        return self


def declared(own: Mapping[str, OwnChannel]) -> list[Channel]:
    """Their records, each after the channels that it reads. Raises ValueError if one can't be computed."""
    taken = _RESERVED | {name.lower() for name in CHANNELS}
    reads: dict[str, list[str]] = {}
    for name in sorted(own):
        if not re.fullmatch(r"[A-Za-z]\w{0,39}", name, re.ASCII) or name.lower() in taken:
            raise ValueError(f"{name!r} is taken, or is not a name of up to 40 letters, digits and underscores")
        taken.add(name.lower())
        try:
            reads[name] = [] if (sql := own[name].sql) is None else formulas.parse(sql, [*CHANNELS, *own])[1]
        except ValueError as error:
            raise ValueError(f"the formula of {name}: {error}") from None
    try:
        order = [name for name in TopologicalSorter(reads).static_order() if name in own]
    except CycleError as error:
        raise ValueError(f"formulas read each other in a circle: {' → '.join(error.args[1])}") from None
    known = dict(CHANNELS)
    for name in order:
        known[name] = _record(name, own[name], [known[one] for one in reads[name]])
    return [known[name] for name in order]


def _record(name: str, own: OwnChannel, inputs: list[Channel]) -> Channel:
    groups = {*(own.groups or ()), *(group for channel in inputs for group in channel.groups)}
    meaning = own.meaning or (f"the CAN signal {' or '.join(own.can)}" if own.can else " ".join(str(own.sql).split()))
    private = any(map(_suggests_private, own.can)) if own.private is None else own.private
    return Channel(
        name,
        meaning,
        own.unit,
        -_ANY_FLOAT32,
        _ANY_FLOAT32,
        tuple(sorted(groups)),
        stream="can" if own.can else "formula",
        private=private or any(channel.private for channel in inputs),
    )


def _suggests_private(signal: str) -> bool:
    words = (re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name) for name in signal.split("."))
    return any(_PRIVATE_WORDS.search(" ".join(name).lower()) for name in words)
