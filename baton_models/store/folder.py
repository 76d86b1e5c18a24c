"""The layout of a version's folder, which describes itself and opens anywhere.

version.json, routes.parquet, splits.parquet, audit.json, CHANGELOG.md, CHECKSUMS.sha256     frozen
TABLE/ROUTE_ID.parquet, for each of ROUTE_TABLES                                             frozen
features/NAME/ROUTE_ID.parquet                                                               added later
runs/RUN/…                                                                                   added later

Whatever holds one route's data is named after that route, and whatever is computed from several routes lies in
`runs/`. That is all that a withdrawal needs to know. A release has this layout too, with a few more columns and files.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, ValidationError

from baton_models.schema.catalogue import Catalogue, catalogue_of, format_1_catalogue
from baton_models.schema.recipe import Recipe
from baton_models.store.grid import Order, read_grid
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import read_table, write_text
from baton_models.tables import SCHEMES, TABLES

FORMAT = 2
"""Format 1 had no catalogue in version.json, and no `trigger` in its events."""
ROUTE_TABLES = (
    "stretches",
    "grid",
    "events",
    "actions",
    "transition_windows",
    "action_windows",
    "statistics",
    "forecast",
)


def _usual_catalogue(info: dict[str, Any]) -> Catalogue:
    return format_1_catalogue() if info["format"] == 1 else catalogue_of(info["recipe"])


class VersionInfo(BaseModel):
    format: int = FORMAT
    name: str
    revision: int = 1
    """Rises with each withdrawal."""
    parent: str | None = None
    simulated: bool
    recipe: Recipe
    unusable_schemes: dict[str, str] = {}
    """The schemes that can't be used, each with the reason."""
    left_out: dict[str, list[str]] = {}
    """Per scheme, the routes that would have tied two parts together."""
    leaking_schemes: dict[str, str] = {}
    """Adopted schemes that have a contributor or a car on two sides, each with its leak. Scores on them are marked."""
    known_as: str | None = None
    """`benchmark_v2` if it was adopted from the very tables of the paper, so that the paper's figures apply."""
    withdrawal_pending: bool = False
    catalogue: Catalogue = Field(default_factory=_usual_catalogue)

    def require_scheme(self, scheme: str | None) -> None:
        if scheme in self.unusable_schemes:
            usable = [name for name in SCHEMES if name not in self.unusable_schemes]
            advice = f"; it can be split by {', '.join(usable)}" if usable else ""
            raise BatonError(f"{self.name} can't be split by {scheme}: {self.unusable_schemes[scheme]}{advice}")

    def text(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def checksum(self) -> str:
        return hashlib.sha256(self.text().encode()).hexdigest()


@dataclass(frozen=True)
class VersionFolder:
    path: Path

    def info(self) -> VersionInfo:
        """What the version says of itself. A version that is not fit to read is refused."""
        info = self.stored_info()
        if info.withdrawal_pending:
            raise BatonError(f"{self.path} is in the middle of a withdrawal; `baton status` in its home finishes it")
        return info

    def stored_info(self) -> VersionInfo:
        file = self.path / "version.json"
        try:
            info = VersionInfo.model_validate_json(file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise UsageError(f"{self.path} is not a version's folder: it has no version.json") from None
        except ValidationError as error:
            raise BatonError(f"{file} is damaged or from a newer Baton: {error.errors()[0]['msg']}") from None
        if info.format > FORMAT:
            raise BatonError(f"{self.path} has format {info.format}, and this Baton reads up to {FORMAT}: upgrade it")
        return info

    def write_info(self, info: VersionInfo) -> None:
        write_text(self.path / "version.json", info.text())

    def routes(self) -> pl.DataFrame:
        return read_table(self.path / "routes.parquet")

    def splits(self) -> pl.DataFrame:
        return read_table(self.path / "splits.parquet")

    def file(self, table: str, route_id: str) -> Path:
        """A route's file of one of ROUTE_TABLES, or of `features/NAME`."""
        return self.path / table / f"{route_id}.parquet"

    def files(self, pattern: str) -> list[Path]:
        """The files that match a pattern such as `features/*/*.parquet`."""
        return sorted(self.path.glob(pattern))

    def fetch(self, table: str, route_ids: Iterable[str]) -> None:
        """Get these routes' files ready all at once. A folder on disk has nothing to do."""

    def scan(self, table: str, route_ids: Iterable[str]) -> pl.LazyFrame:
        files = [self.file(table, route_id) for route_id in route_ids]
        if not files:
            return TABLES[table].empty().lazy()
        # The events of format 1 have no trigger, which then reads as unknown.
        schema = TABLES[table].schema if table == "events" else None
        return pl.scan_parquet(files, glob=False, hive_partitioning=False, schema=schema, missing_columns="insert")

    def read_grid(self, file: Path, channels: Sequence[str], order: Order) -> np.ndarray:
        """Every model's signals come through here, so that an analysis can alter them."""
        return read_grid(file, channels, order)

    def count(self, table: str, route_ids: Iterable[str]) -> int:
        return self.scan(table, route_ids).select(pl.len()).collect().item()

    @property
    def runs(self) -> Path:
        return self.path / "runs"
