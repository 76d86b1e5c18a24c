"""Which route a recording is. The same content is the same route wherever it lies; other content is another route.

A device id and openpilot's name for the drive identify it. Without both, the bytes of its first signal file do.
"""

from contextlib import suppress
from dataclasses import dataclass

from baton_assets.corpus import format_1
from baton_assets.home import sources
from baton_assets.home.folder import Home
from baton_assets.home.routes import routes_marked
from baton_assets.home.sources import StoredSource
from baton_assets.recordings.content import TELLING_BYTES, content_of, signal_file
from baton_assets.recordings.source import RecordingError, Source


@dataclass(frozen=True)
class Key:
    """What a recording is known by."""

    identity: str
    """Its route's id, if the route is new. A known route keeps its id when its files grow."""
    name: str
    content_bytes: int | None = None
    mark: str | None = None
    """Of its first signal file. A copy that has lost its device id still has that."""


def identify(home: Home, source: Source, formats: dict[str, str]) -> tuple[Key, StoredSource | None]:
    """Its key, and the route that it is, if the ledger has that.

    `formats` is shared by the calls for one delivery, and holds the format that has taken each named drive's id.
    """
    has_names = source.device_id and source.route_name and not source.fault
    named, known = _by_name(home, source, formats) if has_names else (None, None)
    if named and known:
        return named, known
    for known in sources.at_place_of(home, source):
        if not named and known.identity and _is_untouched(known, source):
            return Key(known.identity, source.name, known.content_bytes), known
        if _goes_on(home, known, source):
            return named or _by_content(home, source, source.device_id or known.source.device_id), known
    key = named or _by_content(home, source, source.device_id)
    return key, sources.with_identity(home, key.identity) or _copied(home, source, key) or format_1.find(home, source)


def drive_id(home: Home, device: str, name: str) -> str:
    """One drive can come as several bundles, ROUTE/route_0-9 and so on. This stands for them all."""
    return home.pseudonym("r", device, name.partition("/")[0])


def _by_name(home: Home, source: Source, formats: dict[str, str]) -> tuple[Key, StoredSource | None]:
    """Where two formats share a name, the later is NAME/FORMAT. Only decoding shows whether they overlap."""
    plain, apart = (
        Key(home.pseudonym("r", source.device_id or "", name), name)
        for name in (source.name, f"{source.name}/{source.format}")
    )
    if known := sources.with_identity(home, plain.identity):
        formats[plain.identity] = known.source.format
        if known.source.format == source.format:
            return plain, known
    known = sources.with_identity(home, apart.identity)
    return apart if known or formats.setdefault(plain.identity, source.format) != source.format else plain, known


def _by_content(home: Home, source: Source, device: str | None, size: int | None = None) -> Key:
    """A file that is unreadable, or nearly empty, is like many others, so its place tells it apart."""
    file = signal_file(source)
    if not source.fault and file.size >= TELLING_BYTES:
        with suppress(RecordingError):
            content = content_of(source, size)
            identity = home.pseudonym("r", device or "", content.digest)
            return Key(identity, source.name, content.size, home.pseudonym("m", content.digest))
    return Key(home.pseudonym("r", file.label, str(file.size)), source.name)


def _is_untouched(known: StoredSource, source: Source) -> bool:
    """Even if `source` has a fault: a wide CSV is listed as unreadable when it is found without its column map."""
    old, new = (signal_file(one).model_dump(exclude={"role"}) for one in (known.source, source))
    return old == new and (
        bool(source.fault) or (known.source.device_id, known.source.fault) == (source.device_id, None)
    )


def _goes_on(home: Home, known: StoredSource, source: Source) -> bool:
    """Whether the file at the known route's place is still its own: as it was, or grown."""
    if known.source.fault or not (source.fault or known.source.format == source.format):
        return False
    old, new = (next(f for f in one.copies if f.label == known.first_file) for one in (known.source, source))
    if known.content_bytes is None:
        # A ledger of format 1 has no digests, and a restore may have changed the time.
        return old.size == new.size and (old.mtime_ns == new.mtime_ns or known.identity is None)
    alone = known.source.model_copy(update={"files": (new,)})
    return _by_content(home, alone, known.source.device_id, known.content_bytes).identity == known.identity


def _copied(home: Home, source: Source, key: Key) -> StoredSource | None:
    """The route that has the same first file. Under two device ids it is two routes, of which one becomes a copy."""
    found = sources.stored_sources(home, routes_marked(home, [key.mark])) if key.mark else {}
    return next((one for one in found.values() if not (source.device_id and one.source.device_id)), None)
