"""The audit's profile of a route's files, kept beside the route so that unchanged files are read for it only once."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute, is_written
from baton_assets.corpus.dependencies import PROTOCOL_VERSION
from baton_assets.corpus.integrity import intact_checksum
from baton_assets.protocol.audit.profile import Profile, profile_route
from baton_assets.support.digests import digest
from baton_models.support.files import sha256, write_text


def files_digest(files: Mapping[str, Path]) -> str:
    """Of the files' sizes and times, so a version's hard links have the digest of the route's own files."""
    stats = []
    for table, file in files.items():
        with suppress(FileNotFoundError):
            stat = file.stat()
            stats.append((table, stat.st_size, stat.st_mtime_ns))
    return digest(PROTOCOL_VERSION, stats)


def profile_files(route: DecodedRoute, files: Mapping[str, Path], read: Callable[[str], pl.DataFrame]) -> Profile:
    """`read` gives the table that is in a file; whoever has just written it need not read it back."""
    memo = route.path / "derived" / f"summaries-{files_digest(files)}.json"
    if is_written(memo):
        return Profile.model_validate_json(memo.read_bytes())
    tables: dict[str, pl.DataFrame | None] = dict.fromkeys(files)
    checksums = {}
    for table, file in files.items():
        with suppress(OSError, pl.exceptions.PolarsError):
            tables[table], checksums[table] = read(table), intact_checksum(file) or sha256(file)
    profile = profile_route(tables, route.recipe).model_copy(update={"checksums": checksums})
    if profile.whole:
        write_text(memo, profile.model_dump_json())
    return profile
