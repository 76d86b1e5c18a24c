"""What a reproduction will download, store and take, told before anything is fetched."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from baton_assets.authors.reading import read_routes
from baton_assets.authors.reproducing import Reproduction
from baton_assets.features.corpus import encodes_on_gpu
from baton_assets.recordings import hub
from baton_assets.support.verification import files_in
from baton_models.schema.recipe import Recipe
from baton_models.studies.catalogue import STUDIES
from baton_models.studies.running import plan_studies_ahead
from baton_models.work.planning import Plan

DOWNLOAD_BYTES_A_SECOND = 50e6

# Per hour of driving, from the replica at the paper's size.
_CSV_BYTES, _HOME_BYTES, _PREPARING_CPU_S = 56e6, 45e6, 2.5
_CLIPS = 2 * 2 * 3600
"""Two cameras, and a clip every 0.5 s."""
_FEATURE_BYTES = _CLIPS * 1024 * 2
_CLIPS_A_SECOND = 175
"""V-JEPA2 ViT-L on an H100, over both cameras, when they were decoded on the CPU."""


@dataclass(frozen=True)
class Estimate:
    hours: float
    """Of driving: as the tables give it, or else judged by the size of the CSV files."""
    files: int
    download_bytes: int
    """What is not in the cache yet."""
    cache: Path | None
    home_bytes: float
    preparing_s: float
    """Ingesting, adopting and auditing."""
    encodes_video: bool
    encoding_s: float | None
    """None where it is not known, which is without a GPU."""
    training: Plan

    @property
    def download_s(self) -> float:
        return self.download_bytes / DOWNLOAD_BYTES_A_SECOND

    @property
    def seconds(self) -> float:
        return self.download_s + self.preparing_s + (self.encoding_s or 0) + self.training.seconds


def estimate(request: Reproduction, quick: bool) -> Estimate:
    snapshot, folder = request.snapshot(), Path(request.data)
    sizes = snapshot.sizes if snapshot else {name: (folder / name).stat().st_size for name in files_in(folder)}
    hours = _listed_hours(request) or sum(sizes[name] for name in sizes if name.endswith(".csv")) / _CSV_BYTES
    has_video = not request.signals_only and any(name.lower().endswith(hub.VIDEO_SUFFIXES) for name in sizes)
    imports = bool(request.feature_files())
    training = plan_studies_ahead(list(STUDIES), quick, hours, has_video or imports)
    missing, encodes = snapshot.missing() if snapshot else {}, has_video and not imports
    return Estimate(
        hours=hours,
        files=len(missing),
        download_bytes=sum(missing.values()),
        cache=snapshot.folder if snapshot else None,
        home_bytes=hours * (_HOME_BYTES + (has_video or imports) * _FEATURE_BYTES),
        preparing_s=hours * _PREPARING_CPU_S / training.hardware.cores,
        encodes_video=encodes,
        encoding_s=hours * _CLIPS / _CLIPS_A_SECOND if encodes and encodes_on_gpu() else None,
        training=training,
    )


def _listed_hours(request: Reproduction) -> float | None:
    routes = read_routes(request.tables, Recipe()) if request.tables else pl.DataFrame()
    return float(routes["duration_sec"].cast(pl.Float64).sum()) / 3600 if "duration_sec" in routes else None
