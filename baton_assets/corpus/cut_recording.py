"""For the causality check: cut a route's recording short, decode it again, and compare it with the stored rows."""

import random
from contextlib import suppress
from pathlib import Path

import polars as pl

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.protocol.audit.causality import Recut, changed_channels
from baton_assets.protocol.grid import can_streams
from baton_assets.recordings import archives, limits
from baton_assets.recordings.decode import decode
from baton_assets.recordings.source import CAMERA_OF_ROLE, DECODER_VERSION, RecordingError, Source, SourceFile
from baton_assets.recordings.storage import as_it_is_now
from baton_models.schema.channels import STREAMS
from baton_models.schema.recipe import Recipe
from baton_models.support.files import read_table, scratch_folder

_CUT_BETWEEN_S = (5, 30)
"""After the first vehicle row. An early cut takes away most of what could be read ahead, and is quick to decode."""
_MOST_BYTES = 256 * limits.MIB


def recut(route: DecodedRoute) -> Recut:
    """Call it in `home.writing()`."""
    decoded, source = route.facts.decoded, route.source
    first = min((file.segment for file in _signal_files(source)), default=0)
    start = source.model_copy(update={"files": tuple(file for file in source.files if file.segment <= first + 1)})
    if decoded.decoder != DECODER_VERSION:
        return Recut(route.route_id, skipped="decoded by an earlier Baton")
    if sum(archives.bytes_to_read(file) for file in _signal_files(start)) > _MOST_BYTES:
        return Recut(route.route_id, skipped="too large to read again")
    stored = _streams(route.path, route.recipe)
    cut_s = stored["vehicle_dynamics"]["time_s"][0] + random.Random(route.route_id).uniform(*_CUT_BETWEEN_S)
    found = Recut(route.route_id, skipped="gone or changed")
    # The first two segments nearly always hold all that came before the cut. Only a difference calls for the rest.
    for part in dict.fromkeys((start, source)):
        if all(as_it_is_now(file) == file for file in _signal_files(part)):
            with suppress(RecordingError), scratch_folder(route.path.parent / "cut") as scratch:
                decode(part.model_copy(update={"until_s": cut_s, "car": decoded.vehicle_model}), scratch, 1)
                found = Recut(route.route_id, changed_channels(stored, _streams(scratch, route.recipe), cut_s))
                if not found.channels:
                    break
    return found


def _signal_files(source: Source) -> list[SourceFile]:
    return [file for file in source.files if file.role not in CAMERA_OF_ROLE]


def _streams(folder: Path, recipe: Recipe) -> dict[str, pl.DataFrame]:
    return {name: read_table(folder / f"{name}.parquet") for name in STREAMS} | can_streams(folder, recipe)
