"""A column map: which column of a lab's wide CSV file holds which channel, and in what unit."""

import difflib
import json
import math
import tomllib
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, RootModel, ValidationError, model_validator

from baton_models.schema.channels import CHANNELS
from baton_models.support.errors import UsageError

FILE_NAME = "columns.toml"
"""A map of this name holds for the files in its folder and below."""
MOST_BYTES = 2**20
CLOCK = "hh:mm:ss"
"""The unit of a time of day, with or without a date. It is read as microseconds."""

_DEGREE = math.pi / 180
_UNITS: dict[str, dict[str, float]] = {
    "s": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, CLOCK: 1e-6},
    "m": {"m": 1, "cm": 0.01, "ft": 0.3048},
    "m/s": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704},
    "m/s²": {"m/s2": 1, "g": 9.80665},
    "°": {"deg": 1, "rad": 1 / _DEGREE},
    "rad": {"rad": 1, "deg": _DEGREE},
    "rad/s": {"rad/s": 1, "deg/s": _DEGREE},
    "1/m": {"1/m": 1},
}
"""By a channel's own unit: the units that a column may have, each with its size."""
_SPELLINGS = {"²": "2", "^": "", "°": "deg", "µ": "u", "μ": "u", "kph": "km/h", "kmh": "km/h", " ": ""}


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    column: str
    unit: str | None = None
    scale: float = 1
    """A further factor, such as -1 for a steering angle that is positive to the right."""
    above: float | None = None
    """For a flag that is set where the column's number is above this."""
    values: dict[str, float] | None = None
    """What each word or code in the column stands for. Any other is unreadable."""

    def factor(self, channel: str) -> float:
        return self.scale * _units(channel).get(self.unit or "", 1)


class ColumnMap(RootModel[dict[str, Column]]):
    """By channel; `time_s` counts as one."""

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for needed in ("time_s", "vEgo"):
            if needed not in self.root:
                raise ValueError(f"it must give a column for {needed}")
        if not {"cruiseState_enabled", "cc_latActive"} & self.root.keys():
            raise ValueError("it must give a column for cruiseState_enabled or cc_latActive, from which events come")
        for name, column in self.root.items():
            _check(name, column)
        return self


def parse_column_map(content: bytes, name: str) -> ColumnMap:
    """The map in a TOML file's content. `name` is what an error calls the file."""
    try:
        if len(content) > MOST_BYTES:
            raise ValueError("it is over the limit of 1 MiB")
        entries = tomllib.loads(content.decode(json.detect_encoding(content)))
        columns = {_channel(key): _column(value) for key, value in entries.items()}
        if len(columns) < len(entries):
            raise ValueError("it gives a channel twice")
        return ColumnMap.model_validate(columns)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = f'it must be TOML in UTF-8, with lines such as vEgo = {{ column = "Speed", unit = "km/h" }} ({error})'
    except ValueError as error:
        cause = str(error)
    raise UsageError(f"{name}: {cause}")


def _channel(key: str) -> str:
    names = {name.casefold(): name for name in ("time_s", *CHANNELS)}
    if key.casefold() not in names:
        close = [names[name] for name in difflib.get_close_matches(key.casefold(), names, 1)]
        raise ValueError(f"{key} is no channel; " + (f"is it {close[0]}?" if close else "see docs/dictionary.md"))
    return names[key.casefold()]


def _column(value: Any) -> Any:
    if not isinstance(value, dict):
        return {"column": value}
    column = {key.casefold(): given for key, given in value.items()}
    if isinstance(unit := column.get("unit"), str):
        for spelling, plain in _SPELLINGS.items():
            unit = unit.lower().replace(spelling, plain)
        column["unit"] = unit
    return column


def _units(channel: str) -> dict[str, float]:
    return _UNITS.get("s" if channel == "time_s" else CHANNELS[channel].unit, {})


def _check(name: str, column: Column) -> None:
    units, is_discrete = _units(name), name != "time_s" and CHANNELS[name].discrete
    if units and column.unit not in units:
        raise ValueError(f"{name} needs a unit: one of {', '.join(units)}")
    if column.unit and not units:
        raise ValueError(f"{name} takes no unit")
    if not is_discrete and (column.above is not None or column.values is not None):
        raise ValueError(f"{name} is no flag or state, so it takes neither `above` nor `values`")
    if not column.scale:
        raise ValueError(f"{name}: a scale of 0 would leave nothing of it")
