"""What an erratum says of one route."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter


class Correction(BaseModel):
    """Times are on the device's own clock, so they hold when earlier segments of the route arrive."""

    model_config = ConfigDict(frozen=True)

    what: Literal["drop_route", "event", "action"]
    label: str | None = None
    """The event's kind, or the right action."""
    old_s: float | None = None
    """The event that goes, or the first instant whose action is wrong."""
    new_s: float | None = None
    """The event that comes, or the last instant whose action is wrong."""


CORRECTIONS = TypeAdapter(tuple[Correction, ...])
