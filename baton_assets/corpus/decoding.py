"""A worker's job: decode one route if its source changed, and derive its tables. A bad route is a value."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from baton_assets.corpus.cameras import with_checked_videos
from baton_assets.corpus.decoded_route import DecodedRoute, Facts
from baton_assets.corpus.integrity import decoding_digest, intact_checksum, is_intact_decoding, record_decoding
from baton_assets.corpus.marks import file_mark
from baton_assets.corpus.profiles import profile_files
from baton_assets.corpus.staleness import DERIVED
from baton_assets.home.folder import Home
from baton_assets.home.versions import Pinned
from baton_assets.protocol.correction import Correction
from baton_assets.protocol.quality import Assessment
from baton_assets.recordings.decode import decode
from baton_assets.recordings.source import DECODER_VERSION, Decoded, RecordingError, Source
from baton_assets.recordings.storage import as_it_is_now
from baton_assets.support.digests import digest
from baton_assets.support.locks import file_lock
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import ROUTE_TABLES
from baton_models.support.files import PARTIAL, scratch_folder

STEPS = ("signals", *DERIVED)
"""Each can be taken alone. The later ones read the route's present decoding."""


@dataclass(frozen=True)
class RouteJob:
    home: Home
    route_id: str
    source: str
    """As JSON, parsed by the worker: a corpus's file lists are large."""
    decoding: str | None
    """Its present one, if it was ever decoded."""
    current: bool
    """That decoding comes from this source and this decoder."""
    recipe: Recipe
    corrections: tuple[Correction, ...]
    threads: int
    steps: Collection[str] = STEPS


@dataclass(frozen=True)
class Made:
    """What one step left on the disk."""

    digest: str
    rows: dict[str, int]
    """By table."""


@dataclass(frozen=True)
class Processed:
    route_id: str
    decoding: str
    decoded: Decoded
    quality: Assessment | None
    """None if that step was not asked for."""
    made: dict[str, Made]
    """By step."""
    files: dict[str, str]
    marks: tuple[str, ...]
    """The reader's, and the grid's checksum: the audit would refuse two routes that share either."""
    outdated: bool
    """A new decoder could not replace the decoding, because the source files are gone."""


@dataclass(frozen=True)
class Failed:
    route_id: str
    cause: str
    passing: bool
    """The cause may be this machine's, such as a full disk, so the schedule tries again."""


def process(job: RouteJob) -> Processed | Failed | None:
    """None if the route has been withdrawn, or must be decoded and that was not asked for."""
    folder, source = job.home.route(job.route_id), Source.model_validate_json(job.source)
    with job.home.writing():
        if not folder.exists():
            return None
        try:
            with file_lock(folder / "lock"):
                if "signals" not in job.steps and not (job.current and is_intact_decoding(folder / str(job.decoding))):
                    return None
                decoding, outdated = _decoding(job, source, folder)
                route = DecodedRoute(job.home, Pinned(job.route_id, decoding, job.corrections), job.recipe)
                return _derive(route, job.steps, outdated, () if job.current or outdated else file_mark(source))
        except RecordingError as error:
            return Failed(job.route_id, str(error), passing=isinstance(error.__cause__, OSError))
        except Exception as error:
            return Failed(job.route_id, f"{source.path}: {type(error).__name__}: {error}", passing=True)


def _decoding(job: RouteJob, source: Source, folder: Path) -> tuple[str, bool]:
    """Its name, and whether it is outdated."""
    if not job.decoding or not is_intact_decoding(folder / job.decoding):
        return _decode(source, folder, job.threads), False
    if job.current:
        return job.decoding, False
    old = DecodedRoute(job.home, Pinned(job.route_id, job.decoding), job.recipe)
    same_files = _sizes(old.source) == _sizes(source)
    try:
        new = _decode(source, folder, job.threads)
    except RecordingError:
        if same_files and not all(map(as_it_is_now, source.files)):
            return job.decoding, True
        raise
    if same_files and new != job.decoding:
        from baton_assets.corpus.feature_reuse import carry_features

        carry_features(old, replace(old, pinned=Pinned(job.route_id, new)))
    return new, False


def _sizes(source: Source) -> list[tuple[str, int, int]]:
    return [(file.role, file.segment, file.size) for file in source.files]


def _derive(route: DecodedRoute, steps: Collection[str], outdated: bool, marks: tuple[str, ...]) -> Processed:
    decoded, quality = route.facts.decoded, route.quality() if "quality" in steps else None
    made = {"signals": Made(route.pinned.decoding, decoded.rows)} if "signals" in steps else {}
    made |= {"quality": Made(digest(quality.model_dump_json()), {})} if quality else {}
    files = {name: route.file(name) for name in ("events", "actions", "grid") if name in steps}
    for name, file in files.items():
        rows = int(route.table("stretches")["points"].sum()) if name == "grid" else len(route.table(name))
        made[name] = Made(str(intact_checksum(file)), {name: rows})
    marks += decoded.marks
    if "windows" in steps and not (quality or route.quality()).faults:
        # With the audit's profile: what the next version will want costs far less now, while the route is in memory.
        profile = profile_files(route, {name: route.file(name) for name in ROUTE_TABLES}, route.table)
        marks += (profile.checksums.get("grid", route.route_id),)
        counts = {name: len(route.table(name)) for name in ("transition_windows", "action_windows")}
        made["windows"] = Made(digest([profile.checksums.get(name) for name in (*counts, "statistics")]), counts)
    names = {name: str(file.relative_to(route.path)) for name, file in files.items()}
    return Processed(route.route_id, route.pinned.decoding, decoded, quality, made, names, marks, outdated)


def _decode(source: Source, folder: Path, threads: int) -> str:
    """Decode into a new decoding, named after its content."""
    for leftover in folder.glob(f".decoding*{PARTIAL}"):
        shutil.rmtree(leftover)
    with scratch_folder(folder / "decoding") as scratch:
        decoded = decode(source, scratch, threads).model_copy(update={"decoder": DECODER_VERSION})
        facts = Facts(decoded=with_checked_videos(source, decoded, folder / "video_checks.json"))
        (scratch / "facts.json").write_text(facts.model_dump_json())
        decoding = decoding_digest(scratch)
        (scratch / "source.json").write_text(source.model_dump_json())
        if (folder / decoding).exists():
            intact = is_intact_decoding(folder / decoding)
            for file in scratch.iterdir():
                if file.name == "source.json" or not intact:
                    file.replace(folder / decoding / file.name)
        else:
            scratch.rename(folder / decoding)
        record_decoding(folder / decoding)
        return decoding


def restore_decoding(route: DecodedRoute) -> None:
    """Decode a route's recordings again if its decoded files have been changed. Call it in `home.writing()`."""
    if not is_intact_decoding(route.path):
        with file_lock(route.path.parent / "lock"), suppress(RecordingError):
            _decode(route.source, route.path.parent, 1)
        route.require_intact()
