"""Telling a cause without a path or a real id. A withdrawal can't erase anything from Dagster's storage."""

import os
import re
import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import dagster as dg

from baton_assets.home.contributors import all_devices, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_models.schema.channels import STREAMS
from baton_models.support.errors import BatonError

_PATH_START = r"(?<![\w.~/…:-])(?:~|\.{0,2})/(?=\S)"
_QUOTED_PATH = re.compile(r"""(?<=(['"]))[~/].*?(?=\1(?!\w))""")
_PATH_AND_MORE = re.compile(rf"{_PATH_START}.*?(?=: |; |$)", re.MULTILINE)
_SLASHED_WORD = re.compile(r"(?<!\S)(?!\W*(?:HOME|docs|…)/|\W*\w{1,3}/\w{1,3}\W*(?!\S))\S*\w[/\\]\S*[\w/]")
_USUAL_FILE = re.compile(
    rf"(?:(?<=/)|(?<=--)|(?<=member ))(?:(?:{'|'.join(STREAMS)}|gps|metadata|[rq]log|[qfde]camera)(?:\.[a-z0-9]+)*)$"
)
_PSEUDONYMOUS = r"(?:versions|routes|drafts|locks|dagster|recipe\.toml|ledger\.db|key)\b"
_IDS = re.compile(
    r"(?<![a-z0-9])(?:"
    r"(?<!\d\.)[0-9a-f]{16}"  # a device
    r"|[0-9a-f]{8}--[0-9a-f]{10}|\d{4}-\d\d-\d\d--\d\d-\d\d-\d\d"  # a route's own name
    r"|(?![rc][0-9a-f]{16})(?=[a-z]*\d)(?=\d*[a-z])(?<!\d\.)[a-z0-9]{17}"  # a VIN
    r"|[\w.+-]+@[\w.-]+"  # an e-mail address
    r")(?![a-z0-9])",
    re.IGNORECASE,
)
_REPLY = re.compile(r"(?<=the endpoint answered \d{3}): .*?(?=; check --|$)", re.MULTILINE)
"""A server's own words could hold anything, such as a part of the key."""
_COORDINATE = re.compile(r"(?<![\d.])([1-9]\d{0,2}\.\d)\d{3,}")


class Scrubber:
    """Make one for many texts: it reads the home's names once. `secrets` are further texts to take out."""

    def __init__(self, home: Home, secrets: Collection[str] = ()) -> None:
        self._home, self._secrets = home, secrets

    def __call__(self, text: str) -> str:
        text = re.sub(rf"{re.escape(str(self._home.path))}/(?={_PSEUDONYMOUS})", "HOME/", text)
        text = _QUOTED_PATH.sub(lambda match: _shortened(match[0]), _REPLY.sub("", text))
        text = _PATH_AND_MORE.sub(lambda match: _without_path(match[0]), text)
        text = _SLASHED_WORD.sub(lambda match: _shortened(match[0]), text)
        return _COORDINATE.sub(r"\1…", _IDS.sub("…", self._names.sub("…", text)))

    def is_private(self, value: str) -> bool:
        """Whether a value that someone typed is a path, or names a person or a drive."""
        is_file = re.search(r"[./]", value) and os.path.lexists(value)
        return bool(is_file or re.search(_PATH_START, value) or _IDS.search(value) or self._names.search(value))

    @cached_property
    def _names(self) -> re.Pattern[str]:
        names = set(self._secrets)
        # If the ledger is what failed, the patterns must do.
        with suppress(BatonError, OSError):
            names.update(plain_name(device.name) for device in all_devices(self._home))
            names.update(route.name for route in all_routes(self._home))
        telling = (name for name in names if name.strip() and not name.isdigit() and not _IDS.fullmatch(name))
        choices = "|".join(map(re.escape, sorted(telling, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


def _without_path(text: str) -> str:
    """The text begins with a path, which may hold spaces. Only the disk can tell where that ends."""
    for gap in reversed(list(re.finditer(r"[,.)]* |[,.)]+$", text))):
        path, rest = text[: gap.start()], text[gap.start() :]
        goes_on = rest.startswith(", member ") or re.match(r"[^/]*\S/", rest)
        if os.path.lexists(path) and not goes_on:
            return _shortened(path) + _PATH_AND_MORE.sub(lambda match: _without_path(match[0]), rest)
        if os.path.lexists(text):
            break
    return _shortened(text)


def _shortened(path: str) -> str:
    """A file name that every recording has says what is wrong, and nothing of whose it is."""
    usual = _USUAL_FILE.search(path)
    return f"…/{usual[0]}" if usual else "…"


def cause_of(error: Exception, scrub: Scrubber) -> str:
    if isinstance(error, BatonError | OSError):
        return scrub(str(error))
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__} in {frame.f_globals.get('__name__')}, line {line}: {scrub(str(error)[:500])}"


@contextmanager
def scrubbed(home: Home, secrets: Collection[str] = (), quiet: bool = False) -> Iterator[None]:
    """Dagster hears an error's cause and no more. Unless `quiet`, the terminal gets all of it."""
    try:
        yield
    except Exception as error:
        if not quiet:
            expected = isinstance(error, BatonError | OSError)
            print(f"baton: {error}" if expected else traceback.format_exc(), file=sys.stderr, flush=True)
        failure = dg.Failure(cause_of(error, Scrubber(home, secrets)))
        try:
            raise failure from None
        finally:
            # Dagster would store the error that this one replaces.
            failure.__context__ = None
