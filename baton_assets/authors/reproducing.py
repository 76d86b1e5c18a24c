"""The steps from the authors' dataset to a version that the paper's tables can be computed on.

Each step finds what an earlier call has done, and does the rest.
"""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from baton_assets.authors.adopting import Planned, plan_adoption
from baton_assets.authors.reading import read_routes, table_files
from baton_assets.corpus.intake import Intake, register
from baton_assets.features.corpus import encodes_on_gpu
from baton_assets.features.importing import Imported, import_files, imported_name
from baton_assets.features.settings import LIGHT, PAPER_VIEW, POSE_HZ, Settings
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.home.versions import is_published, read_plan
from baton_assets.protocol.authors_layout import FEATURE_FOLDERS
from baton_assets.recordings import hub
from baton_assets.recordings.discovery import find
from baton_assets.recordings.source import is_hub_address
from baton_assets.support.digests import digest
from baton_assets.versions.planning import Request, write_requested
from baton_models.loader.features import feature_names
from baton_models.schema.recipe import Recipe
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.files import sha256

ADOPTED, OWN = "benchmark_v2", "reproduced"
"""The version's name: with the authors' tables, and with Baton's own labels and splits."""
ENCODER = "vjepa2-vitl" + PAPER_VIEW


@dataclass(frozen=True)
class Reproduction:
    data: str
    """`hf://datasets/OWNER/NAME`, or a folder that holds the download."""
    consent: str
    tables: Path | None = None
    features: Path | None = None
    """The folder that holds the authors' V-JEPA2 features. By default `data/` beside the tables, as in their clone."""
    signals_only: bool = False

    def __post_init__(self) -> None:
        if not is_hub_address(self.data) and not Path(self.data).exists():
            raise UsageError(f"{self.data} is neither a folder nor of the form hf://datasets/OWNER/NAME")
        if self.features and not self.feature_files():
            raise UsageError(f"{self.features} holds no .npz file in {' or '.join(FEATURE_FOLDERS.values())}")

    def listed(self) -> set[str] | None:
        """The folders of the routes that the tables list, within the dataset."""
        return set(read_routes(self.tables, Recipe())["route_id"]) if self.tables else None

    def snapshot(self) -> hub.Snapshot | None:
        """What is wanted of the dataset. None if it is a folder."""
        if not is_hub_address(self.data):
            return None
        listed, whole = self.listed(), hub.list_dataset(self.data)
        wanted = {
            name: size for name, size in whole.sizes.items() if hub.is_wanted(name, not self.signals_only, listed)
        }
        if listed and not any("/" in name for name in wanted):
            raise UsageError(f"{self.data} holds none of the routes that {self.tables} lists: leave out --tables")
        return replace(whole, sizes=wanted)

    def feature_files(self) -> dict[str, list[Path]]:
        """By camera's feature, the authors' files that are there."""
        folder = self.features or (self.tables and self.tables.resolve().parent / "data")
        found = {name: sorted((folder / own).glob("*.npz")) for name, own in FEATURE_FOLDERS.items()} if folder else {}
        return {name: files for name, files in found.items() if files}


def register_dataset(home: Home, request: Reproduction) -> Intake:
    """Fetch what is missing, and enter its routes in the ledger. An ingest then decodes them."""
    snapshot = request.snapshot()
    if not (sources := find(hub.fetch(snapshot) if snapshot else Path(request.data))):
        raise UsageError(f"{request.data}: no recording found; docs/reproduce.md shows the authors' layout")
    return register(home, sources, request.consent)


def plan_reproduction(home: Home, request: Reproduction, route_ids: list[str]) -> Planned:
    """The version for these tables and routes. If either has changed since the last call, it is NAME-2, and so on."""
    tables = table_files(request.tables, Recipe()) if request.tables else {}
    decodings = sorted((one.route_id, one.decoding) for one in all_routes(home, route_ids) if one.consented)
    inputs = digest([(name, sha256(file)) for name, file in tables.items()], decodings)
    names = (f"{ADOPTED if tables else OWN}{f'-{number}' if number > 1 else ''}" for number in count(1))
    name = next(
        one for one in names if not is_published(home, one) or Request.of(read_plan(home, one)).inputs == inputs
    )
    if is_published(home, name):
        return Planned(name)
    if request.tables:
        return plan_adoption(home, request.tables, name, None, inputs)
    with home.lock(f"version-{name}"):
        write_requested(home, name, Request(recipe=Recipe(), no_parent=True, routes=route_ids, inputs=inputs))
    return Planned(name)


def import_their_features(home: Home, request: Reproduction) -> list[Imported]:
    """Their rows are stamped at the end of each clip, as Baton's are."""
    return [
        import_files(home, files, imported_name(feature, ENCODER, POSE_HZ), 0.0)
        for feature, files in request.feature_files().items()
    ]


def feature_settings(request: Reproduction) -> Settings | None:
    """What is left to extract. The paper's encoder needs a GPU; without one, Baton's light encoder stands in."""
    if request.signals_only:
        return None
    kinds = ("pose", "road") if request.feature_files() else ("video", "pose", "road")
    return Settings(kinds, ENCODER if encodes_on_gpu() else LIGHT)


def feature_variants(home: Home, version: str) -> tuple[str, ...]:
    """The paper's encoder, where the version has its features beside another's."""
    return tuple(name for name in feature_names(VersionFolder(home.versions / version)) if name.endswith(ENCODER))
