"""The boxes that a maintainer draws where the detector missed something, as given with `--patches`."""

from pathlib import Path
from typing import NamedTuple

from baton_models.support.errors import UsageError
from baton_models.support.sheets import SheetError, numbers, read_sheet

BLUR_VERSION = 3
"""Raised whenever the same video and boxes would give another video or sheet, so that no earlier one is reused."""


class DrawnBox(NamedTuple):
    """Edges are shares of the frame."""

    start_s: float
    end_s: float
    left: float
    top: float
    right: float
    bottom: float


class BoxRow(NamedTuple):
    """A row of the maintainer's file. Its times are seconds into the video that it names."""

    where: str
    video: str | None
    box: DrawnBox

    def require_within(self, length_s: float) -> None:
        if self.box.start_s >= length_s:
            raise UsageError(f"{self.where} starts at {self.box.start_s:g} s, and its video ends at {length_s:.2f} s")


def read_box_rows(file: Path) -> list[BoxRow]:
    try:
        sheet = read_sheet(file, DrawnBox._fields, optional=("video",))
        columns = [numbers(sheet[name], str(file)) for name in DrawnBox._fields]
    except SheetError as error:
        raise UsageError(str(error)) from None
    videos, rows = sheet["video"] if "video" in sheet.columns else [None] * len(sheet), []
    for number, (video, *values) in enumerate(zip(videos, *columns, strict=True), 1):
        where = f"{file}: the box in data row {number}"
        if None in values:
            raise UsageError(f"{where} has no {DrawnBox._fields[values.index(None)]}")
        box = DrawnBox(*values)
        if not 0 <= box.start_s <= box.end_s < float("inf"):
            raise UsageError(f"{where} needs 0 ≤ start_s ≤ end_s")
        if not (0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1):
            raise UsageError(f"{where} needs left < right and top < bottom, as shares of the frame from 0 to 1")
        rows.append(BoxRow(where, video, box))
    return rows
