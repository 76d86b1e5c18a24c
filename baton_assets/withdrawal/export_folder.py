"""Taking withdrawn routes out of an export."""

import hashlib
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import polars as pl

from baton_assets.authors.bundles import bundle_folder
from baton_assets.authors.exporting import write_split
from baton_assets.authors.reading import read_split
from baton_assets.protocol import authors_layout
from baton_assets.support.verification import recorded_checksums
from baton_models.support.checksums import write_checksums
from baton_models.support.errors import BatonError
from baton_models.support.files import atomic, sha256, write_text


def erase_from_export(
    folder: Path, record: authors_layout.Record, route_ids: Collection[str], revision: int | None
) -> bool:
    """Whether it held any of them. Its record is written last, so that a cut-off erasure can be repeated."""
    gone = [their_id for pseudonym, their_id in record.routes.items() if pseudonym in route_ids]
    if not gone:
        return False
    stays, rewritten = ~pl.col("route_id").is_in(gone), []
    for name in authors_layout.table_names(record.recipe):
        if (file := folder / name).exists():
            rewritten.append(name)
            if file.suffix == ".json":
                write_split(file, read_split(file).filter(stays))
            else:
                _filter_csv(file, stays)
    for bundle in (bundle_folder(folder / "bundles", their_id) for their_id in gone if (folder / "bundles").exists()):
        if bundle.exists():
            shutil.rmtree(bundle)
        # The folders above it are named after the route and its contributor.
        with suppress(OSError):
            os.removedirs(bundle.parent)
    kept = {pseudonym: their_id for pseudonym, their_id in record.routes.items() if pseudonym not in route_ids}
    record = record.model_copy(update={"routes": kept, "revision": revision or record.revision + 1})
    text = record.model_dump_json(indent=2) + "\n"
    of_gone = tuple(f"bundles/{their_id}/" for their_id in gone)
    sums = {name: value for name, value in recorded_checksums(folder).items() if not name.startswith(of_gone)}
    sums |= {name: sha256(folder / name) for name in rewritten}
    write_checksums(folder, sums | {authors_layout.RECORD: hashlib.sha256(text.encode()).hexdigest()})
    write_text(folder / authors_layout.RECORD, text)
    return True


def _filter_csv(file: Path, stays: pl.Expr) -> None:
    try:
        with atomic(file) as scratch:
            pl.scan_csv(file, infer_schema=False, glob=False).filter(stays).sink_csv(scratch)
    except pl.exceptions.PolarsError:
        raise BatonError(
            f"{file} is no longer as Baton wrote it, and can't be erased from: delete it, then run this again"
        ) from None
