"""What the readers find on disk, and what they say of a route once it is decoded."""

import re
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from baton_assets.recordings.column_map import ColumnMap
from baton_models.support.errors import BatonError

DECODER_VERSION = "4"
"""Raised whenever the same recording would decode to other files."""

CAMERA_OF_ROLE: dict[str, Literal["road", "cabin"]] = {
    "qcamera": "road",
    "fcamera": "road",
    "ecamera": "road",
    "dcamera": "cabin",
}

UNREAD = "unread:"
"""Starts the role of a file that belongs to a route, and is erased with it, but is not read."""

HUB_PREFIX = "hf://"

SIMULATED_MARKER = "SIMULATED.txt"
"""A file of this name marks everything in its folder, and below, as simulated."""

DEVICE_ID = re.compile(r"[0-9a-f]{16}")
ROUTE_NAME = r"\d{4}-\d\d-\d\d--\d\d-\d\d-\d\d|[0-9a-f]{8}--[0-9a-f]{10}"
"""openpilot names a route by its date or, since 0.9.7, by a counter and random digits."""


def real_device_id(text: str | None) -> str | None:
    """16 hex digits. A word or a row of zeros, put there to hide everyone's id, would make them all one person."""
    device = (text or "").strip().lower()
    return device if DEVICE_ID.fullmatch(device) and len(set(device)) > 1 else None


def is_hub_address(text: str) -> bool:
    return text.lower().startswith(HUB_PREFIX)


class RecordingError(BatonError):
    """A recording can't be read. The message names the file and the cause."""


class Remark(str):
    """Words about something that a reader passed over at no loss, such as a fork's own events."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class SourceFile(Frozen):
    path: str
    """Absolute: the file itself, or the archive that holds it."""
    member: str | None = None
    """Its name inside that archive."""
    role: str
    """What it is to the route: `rlog`, `qcamera`, `vehicle_dynamics` and so on."""
    segment: int = 0
    size: int
    mtime_ns: int

    @property
    def label(self) -> str:
        """What an error calls it."""
        return self.path if self.member is None else f"{self.path}, member {self.member}"


class Source(Frozen):
    """One route as it lies on disk, and the evidence of whose it is. Nothing of it has been decoded."""

    format: str
    device_id: str | None = None
    """The id inside the recording (a log's first event, a bundle's metadata), else the one in its path."""
    label: str | None = None
    """What its folders call the driver, such as `driver_1`. It tells people apart only within `delivery`."""
    delivery: str | None = None
    """The folder within which `label` holds. An archive counts as a folder of its name."""
    name: str
    """What to call it. It identifies the route only if it starts with a `route_name`."""
    path: str
    """Where a maintainer would look for it."""
    files: tuple[SourceFile, ...]
    spares: tuple[SourceFile, ...] = Field(default=(), exclude=True)
    """Further copies of those files, which are not read. They are no part of what is stored."""
    leftovers: tuple[SourceFile, ...] = ()
    """Files in its folder that are not its own: they belong to a recording that it was copied over."""
    left_by: str | None = None
    """The pseudonym of that recording's owner."""
    car: str | None = None
    """The car that the maintainer named, for a recording that doesn't."""
    folder_car: str | None = None
    """The known car that a folder above it names."""
    columns: ColumnMap | None = None
    """For a wide CSV file, the map that it was ingested with."""
    simulated: bool = False
    fault: str | None = None
    """Why it can't be read, where that shows without decoding. Decoding raises it."""
    until_s: float | None = Field(default=None, exclude=True)
    """Decode it as if the recording had stopped at this `time_s`. The causality check asks for that."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Format 1 stored one `device`: an id, or any name that stood in its place."""
        if isinstance(stored, dict) and (device := stored.get("device")):
            return {"device_id" if real_device_id(device) else "label": device} | stored
        return stored

    @property
    def route_name(self) -> str | None:
        """openpilot's name for the drive. `name` adds which part of it a bundle holds, as in ROUTE/route_0-9."""
        match = re.fullmatch(rf"({ROUTE_NAME})(--\d+)?(/.*)?", self.name)
        return match and match[1]

    @property
    def copies(self) -> tuple[SourceFile, ...]:
        return (*self.files, *self.spares)

    @property
    def order(self) -> str:
        """Sorts a device's routes by time: numbers by value, and dates before counters, which replaced them."""
        if re.match(r"[0-9a-f]{8}--[0-9a-f]{10}", self.name):
            route, _, bundle = self.name.partition("/")
            return f"1{route}{_padded(bundle)}"
        return f"0{_padded(self.name)}"

    @property
    def videos(self) -> tuple["Video", ...]:
        files = (file for file in self.files if file.role in CAMERA_OF_ROLE)
        return tuple(Video(camera=CAMERA_OF_ROLE[file.role], role=file.role, segment=file.segment) for file in files)


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(8), name)


class Video(Frozen):
    camera: Literal["road", "cabin"]
    role: str
    segment: int
    """With the role, this finds the file among the source's, and its frames in `frame_times`."""


class Decoded(Frozen):
    """The facts about a decoded route. They depend on its content alone, never on where its files lie."""

    vehicle_model: str | None
    software: str | None = None
    device_type: str | None = None
    started_at: datetime | None = None
    """From GPS only."""
    origin_s: float = 0.0
    """The device's monotonic clock at time_s = 0."""
    shift_s: float = 0.0
    """What was taken off a bundle's own times. It tells the date, so no window's id may hold it."""
    right_hand_drive: bool = False
    rows: dict[str, int]
    """The rows of each table written; for `can_signals`, the values."""
    videos: tuple[Video, ...] = ()
    marks: tuple[str, ...] = ()
    """Hashes of the content. Two recordings that share one overlap in the same drive."""
    notes: tuple[str, ...] = ()
    """What was lost, each with its count and segment."""
    remarks: tuple[str, ...] = ()
    """What was passed over at no loss."""
    bad_values: dict[str, int] = {}
    """For each channel, how many of its values were impossible or unreadable, and are null."""
    decoder: str | None = None
    """The `DECODER_VERSION` that a home decoded it with; null before version 3."""
