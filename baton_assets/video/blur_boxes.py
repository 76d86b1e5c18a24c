"""The boxes that a maintainer adds where the detector missed something."""

from pathlib import Path
from typing import NamedTuple

from baton_models.support.errors import UsageError
from baton_models.support.sheets import SheetError, numbers, read_sheet

REVISION = 2
"""Raised whenever the same video and patches would be blurred otherwise, so that no earlier result is reused."""


class Patch(NamedTuple):
    """Times are seconds into the video, and edges are shares of the frame."""

    start_s: float
    end_s: float
    left: float
    top: float
    right: float
    bottom: float


def read_patches(file: Path) -> dict[str | None, list[Patch]]:
    """The patches by the optional `video` column; those under None name no video."""
    try:
        sheet = read_sheet(file, Patch._fields, optional=("video",))
        columns = [numbers(sheet[name], str(file)) for name in Patch._fields]
    except SheetError as error:
        raise UsageError(str(error)) from None
    videos = sheet["video"] if "video" in sheet.columns else [None] * len(sheet)
    patches: dict[str | None, list[Patch]] = {}
    for number, (video, *values) in enumerate(zip(videos, *columns, strict=True), 1):
        if None in values:
            raise UsageError(f"{file}: box {number} has no {Patch._fields[values.index(None)]}")
        patch = Patch(*values)
        if not 0 <= patch.start_s <= patch.end_s:
            raise UsageError(f"{file}: box {number} needs 0 ≤ start_s ≤ end_s")
        if not (0 <= patch.left < patch.right <= 1 and 0 <= patch.top < patch.bottom <= 1):
            raise UsageError(
                f"{file}: box {number} needs left < right and top < bottom, as shares of the frame from 0 to 1"
            )
        patches.setdefault(video, []).append(patch)
    return patches
