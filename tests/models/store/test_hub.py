import shutil

import numpy as np
import pytest

from baton_assets.support.verification import seal
from baton_assets.withdrawal.version_folder import erase_routes
from baton_models import Benchmark
from baton_models.store.feature_tables import to_frame
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import write_table
from tests.drives import drive
from tests.hub import serve_hub
from tests.version_folders import build_version

ADDRESS = "hf://datasets/lab/baton"


@pytest.fixture(scope="module")
def _version(tmp_path_factory):
    path = build_version(tmp_path_factory.mktemp("hub") / "v1", 4, 1, lambda n: drive(n, seconds=70), digits=16)
    for route_id in Benchmark(path).routes["route_id"]:
        rows = to_frame("video_road.tiny", np.arange(70.0), np.arange(140.0).reshape(70, 2))
        write_table(VersionFolder(path).file("features/video_road.tiny", route_id), rows)
    seal(path)
    return path


@pytest.fixture
def hub(_version, tmp_path, monkeypatch):
    with serve_hub({"lab/baton": shutil.copytree(_version, tmp_path / "served")}, token="open sesame") as hub:
        for name, value in {"ENDPOINT": hub.url, "HOME": str(tmp_path / "cache"), "TOKEN": hub.token}.items():
            monkeypatch.setenv(f"HF_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield hub


def test_it_fetches_what_is_asked_for_once_and_gives_what_the_folder_gives(hub, _version):
    bench, local = Benchmark(ADDRESS), Benchmark(_version)
    assert bench.features() == ["video_road.tiny"]
    assert sorted(hub.fetched) == ["CHECKSUMS.sha256", "routes.parquet", "splits.parquet", "version.json"]
    hub.fetched.clear()
    windows = bench.windows("takeover")
    np.testing.assert_array_equal(bench.signals(windows), local.signals(local.windows("takeover")))
    np.testing.assert_array_equal(bench.sequences("video_road", windows)[:], local.sequences("video_road", windows)[:])
    assert bench.evaluate(windows, windows["end_s"]) == local.evaluate(windows, windows["end_s"])
    (route_id,) = set(windows["route_id"])
    tables = ("features/video_road.tiny", "grid", "stretches", "transition_windows")
    assert sorted(hub.fetched) == [f"{table}/{route_id}.parquet" for table in tables]
    hub.fetched.clear()
    Benchmark(ADDRESS).signals(windows)
    assert hub.fetched == ["CHECKSUMS.sha256"]


def test_a_withdrawal_reaches_the_cache(hub, tmp_path):
    bench = Benchmark(ADDRESS)
    bench.signals(bench.windows("takeover", None))
    gone = bench.routes["route_id"][0]
    assert list((tmp_path / "cache").rglob(f"{gone}*"))
    erase_routes(VersionFolder(tmp_path / "served"), [gone])
    bench = Benchmark(ADDRESS)
    assert (bench.info.revision, len(bench.routes)) == (2, 3) and not list((tmp_path / "cache").rglob(f"{gone}*"))


def test_what_goes_wrong_is_named(hub, tmp_path, monkeypatch):
    with (tmp_path / "served/CHECKSUMS.sha256").open("a") as listing:
        listing.write(f"{'0' * 64}  ../outside\n")
    bench = Benchmark(ADDRESS)
    assert "../outside" not in bench.folder.checksums
    for file in tmp_path.glob("served/events/*"):
        file.write_bytes(b"damaged")
    with pytest.raises(BatonError, match="does not match its checksum"):
        bench.events()
    assert not list(bench.folder.path.glob("events/*"))
    with pytest.raises(UsageError, match="OWNER/NAME"):
        Benchmark("hf://lab/baton")
    with pytest.raises(BatonError, match="HTTP 404"):
        Benchmark("hf://datasets/lab/other")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(BatonError, match=r"HTTP 401.*HF_TOKEN"):
        Benchmark(ADDRESS)
