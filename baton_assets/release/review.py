"""The maintainer's review of blurred video: the page that they look through, and the boxes that they add."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from baton_assets.home.folder import Home
from baton_assets.pages.templates import templates
from baton_assets.video.blur_boxes import Patch
from baton_models.support.files import write_text

_PATCHES = TypeAdapter(list[Patch])


class Shown(NamedTuple):
    """A video on the page. `file` and `sheet` are paths from the page's folder."""

    name: str
    camera: str
    file: str
    sheet: str


def review_page(title: str, videos: Sequence[Shown], options: str) -> str:
    """`options` are what signs it off."""
    return templates(__package__).get_template("spot_check.html").render(title=title, videos=videos, options=options)


def read_boxes(file: Path) -> list[Patch]:
    return _PATCHES.validate_json(file.read_bytes()) if file.exists() else []


def boxes_in_force(home: Home, route_id: str, video: str, new: Sequence[Patch]) -> list[Patch]:
    """These boxes and all earlier ones, so that a later command without --patches can't bare what they hid.

    They lie with their route, and so outlast other people's withdrawals. Call it inside `home.writing()`.
    """
    file = home.route(route_id) / "patches" / f"{Path(video).stem}.json"
    earlier = read_boxes(file)
    if (boxes := sorted({*earlier, *new})) != earlier:
        write_text(file, _PATCHES.dump_json(boxes).decode())
    return boxes
