"""What an erratum says of one route, or which span of it another recording already gives."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter


class Correction(BaseModel):
    """Times are on the device's own clock, so they hold when earlier segments of the route arrive."""

    model_config = ConfigDict(frozen=True)

    what: Literal["drop_route", "event", "action", "overlap"]
    label: str | None = None
    """The event's kind, or the right action."""
    old_s: float | None = None
    """The event that goes, or the first instant of the span."""
    new_s: float | None = None
    """The event that comes, or the last instant of the span."""


CORRECTIONS = TypeAdapter(tuple[Correction, ...])
