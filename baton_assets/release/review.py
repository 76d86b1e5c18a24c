"""The maintainer's review of blurred video: the page that they look through before they sign off."""

from collections.abc import Sequence
from typing import NamedTuple

from baton_assets.home.folder import Home
from baton_assets.pages.templates import templates


class Shown(NamedTuple):
    """A video on the page. `file` and `sheet` are paths from the page's folder."""

    name: str
    camera: str
    file: str
    sheet: str


def review_page(title: str, videos: Sequence[Shown], options: str) -> str:
    """`options` are what signs it off."""
    return templates(__package__).get_template("spot_check.html").render(title=title, videos=videos, options=options)


def erase_review_pages(home: Home) -> None:
    """A new box changes the videos, so the codes on earlier pages no longer hold."""
    for pattern in ("spot_checks/*.html", "annotation/check-*.html"):
        for page in home.versions.glob(f"*/runs/{pattern}"):
            page.unlink(missing_ok=True)
