"""The scan that every release must pass. It reads the finished files, and trusts nothing about how they were made."""

import json
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import av
import polars as pl
import pyarrow as pa

from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.table_scan import in_tables
from baton_assets.recordings.source import CAMERA_OF_ROLE
from baton_assets.support.pool import spread
from baton_assets.support.verification import files_in
from baton_models.schema.catalogue import Catalogue
from baton_models.store.folder import ROUTE_TABLES, VersionFolder
from baton_models.support.checksums import CHECKSUMS
from baton_models.support.errors import BatonError

_ID = r"(?P<route>r[0-9a-f]{16})"
_TEXT = re.compile(
    r"(sample/)?(version\.json|CHANGELOG\.md|CHECKSUMS\.sha256|audit\.json|audits/[^/]+\.json)|(README|DATASHEET|DICTIONARY)\.md"
    r"|LICENSE|(release|daylight|expectations|croissant|\.zenodo)\.json|reproduce\.sh|constraints\.txt|results\.csv"
)
_FOLDERS = "|".join((*ROUTE_TABLES, r"tasks/\w+", r"features/[^/]+"))
_TABLE = re.compile(
    rf"(sample/)?((?P<own>routes|splits)|(?P<table>{_FOLDERS})(/(train|validation|test))?/{_ID})\.parquet"
)
_VIDEO = re.compile(rf"video/{_ID}-((?P<role>{'|'.join(CAMERA_OF_ROLE)})-\d+\.mp4|frames\.parquet)")
_MUXERS_OWN = {"major_brand", "minor_version", "compatible_brands", "encoder", "language", "handler_name", "vendor_id"}
_BATCH_FILES, _BATCH_BYTES = 256, 8 << 20


class Blocked(BatonError):
    def __init__(self, findings: list[str]) -> None:
        more = [f"… and {len(findings) - 20} more"] if len(findings) > 20 else []
        advice = (
            "A published version never changes: put the cause right, or drop the route by `baton erratum`, "
            "and release a new version."
        )
        super().__init__(
            "\n  ".join(["the scan blocked it, and nothing was written:", *findings[:20], *more]) + f"\n{advice}"
        )


def scan(folder: Path, forbidden: Forbidden) -> list[str]:
    """Each thing that the tier forbids, as `FILE: what`."""
    members, findings = set(VersionFolder(folder).routes()["route_id"]), []
    catalogue = VersionFolder(folder).stored_info().catalogue
    findings += [f"version.json: the private channel {one.name}" for one in catalogue.channels if one.private]
    kinds: dict[str, dict[str, int]] = defaultdict(dict)
    for name in files_in(folder, passed_over=()):
        match, entry = _TABLE.fullmatch(name) or _VIDEO.fullmatch(name), (folder / name).lstat()
        if not stat.S_ISREG(entry.st_mode) or not (match or _TEXT.fullmatch(name)):
            findings.append(f"{name}: a file that is not on the allow-list")
        elif match and match["route"] and match["route"] not in members:
            findings.append(f"{name}: data of a route that the release does not hold")
        elif match and name.endswith(".parquet"):
            kinds["frames" if match.re is _VIDEO else match["own"] or match["table"]][name] = entry.st_size
        else:
            kinds[name][name] = entry.st_size
    batches = [(kind, batch) for kind, sizes in kinds.items() for batch in _batches(sizes)]
    for found in spread(partial(_scan_batch, folder, catalogue, forbidden), batches, "scan", on="here"):
        findings += found
    features = sorted(path.name for path in folder.glob("features/*"))
    named = [f"features/{name}: {what}" for name in features for what in forbidden.in_text(name, free=True)]
    return sorted({*named, *findings})


def _batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for name in sizes:
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += sizes[name]
    yield batch


def _scan_batch(folder: Path, catalogue: Catalogue, forbidden: Forbidden, batch: tuple[str, list[str]]) -> list[str]:
    """Files of one table, or one file of another kind. Whatever is found is then traced to its file."""
    kind, names = batch
    try:
        if names[0].endswith(".parquet"):
            found = list(in_tables([folder / name for name in names], kind, catalogue, forbidden))
        elif video := _VIDEO.fullmatch(kind):
            found = list(_in_video(folder / kind, video["role"], forbidden))
        else:
            found = list(_in_document(folder, kind, forbidden))
    except (OSError, ValueError, pa.ArrowException, pl.exceptions.PolarsError, av.FFmpegError) as error:
        found = [f"it can't be read as what its name says ({type(error).__name__})"]
    if found and len(names) > 1:
        return [finding for name in names for finding in _scan_batch(folder, catalogue, forbidden, (kind, [name]))]
    return [f"{names[0]}: {what}" for what in found]


def _in_document(folder: Path, name: str, forbidden: Forbidden) -> Iterator[str]:
    text = (folder / name).read_text(encoding="utf-8")
    if name.endswith("version.json"):
        info = json.loads(text)
        yield from forbidden.in_text(f"{info['name']} {info['parent'] or ''}", free=True)
        for channel, own in info["recipe"]["channels"].items():
            yield from forbidden.in_text(f"{channel}\n{own['meaning']}\n{own['unit']}\n{own['sql'] or ''}", free=True)
    elif name.endswith("CHANGELOG.md"):
        yield from forbidden.in_text("\n".join(re.findall("^Erratum: (.*)", text, re.MULTILINE)), free=True)
    elif name.endswith(CHECKSUMS):
        # Hashes and pseudonyms can hold nothing else, and are nearly all of this file.
        rest = re.sub(rf"(?m)^[0-9a-f]{{64}}  |{_ID}(?=[.-])", "", text)
        text = "\n".join(sorted(set(rest.splitlines())))
    yield from forbidden.in_text(text, weights="audits/" in name)


def _in_video(path: Path, role: str, forbidden: Forbidden) -> Iterator[str]:
    if CAMERA_OF_ROLE[role] == "cabin" and forbidden.tier != "restricted":
        yield "cabin video, which only the restricted tier may hold"
    with path.open("rb") as file, av.open(file, format="mp4") as container:
        if [stream.type for stream in container.streams] != ["video"]:
            yield "sound, or another track than one of pictures"
        for tags in (container.metadata, *(stream.metadata for stream in container.streams)):
            yield from (f"the metadata tag {key}" for key in tags.keys() - _MUXERS_OWN)
            yield from forbidden.in_text("\n".join(tags.values()))
