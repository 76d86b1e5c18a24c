import shutil

import numpy as np
import polars as pl
import pytest

from baton_assets.release import spot_check
from baton_assets.release.publishing import release
from baton_assets.release.request import Request
from tests.drives import CARS, device, drive, route_name, write_bundle
from tests.homes import Cli
from tests.release.planted import FACE, LATITUDE, LONGITUDE, NOON_UNIX_S, SECONDS, VIN
from tests.video.videos import moving_texture, write_video


def _write_fleet(root):
    """Four devices with two routes each. Device 0 drove at night, 1 has no GPS, and 2 has video on one route."""
    for number in range(4):
        for route in range(2):
            streams = drive(10 * number + route, seconds=SECONDS)
            folder = write_bundle(root, device(number), route_name(route), streams, CARS[number])
            time_s = np.arange(SECONDS, dtype=float)
            gps = {"time_s": time_s, "latitude": LATITUDE + time_s / 1e4, "longitude": LONGITUDE + time_s / 1e4}
            gps["unixTimestampMillis"] = 1000 * (NOON_UNIX_S + time_s + 43_200 * (number == 0))
            if number != 1:
                pl.DataFrame(gps).write_csv(folder / "gps.csv")
    for name in ("qcamera.mp4", "dcamera.mp4"):
        tags = {"comment": VIN, "location": f"+{LATITUDE}{LONGITUDE}/"}
        path = root / CARS[2] / device(2) / route_name(0) / name
        write_video(path, moving_texture(20, (96, 64)), sound=True, metadata=tags)


@pytest.fixture(scope="session")
def _corpus(_blank_home, tmp_path_factory):
    from baton_assets.corpus import feature_store
    from baton_assets.features import attaching
    from baton_assets.home.versions import read_plan
    from baton_assets.versions.adopted import routes_of

    root = tmp_path_factory.mktemp("corpus")
    _write_fleet(root / "fleet")
    cli = Cli(shutil.copytree(_blank_home, root / "home"))
    cli("ingest", root / "fleet", "--consent", "a form")
    cli("freeze", "v1")
    time_s = np.arange(2, SECONDS - 1, 0.5)
    for route in routes_of(cli.home, read_plan(cli.home, "v1")):
        values = np.random.default_rng(0).normal(size=(len(time_s), 4))
        feature_store.save(route, "video_road.tiny", time_s, values, "tiny 0123456789abcdef", "")
    attaching.attach(cli.home, "v1")
    cli("train", "v1", "--model", "lr", "--task", "handover", "--quick")
    return cli


@pytest.fixture
def corpus(_corpus, tmp_path):
    """A home with v1: GPS, video, one feature and one run."""
    return Cli(shutil.copytree(_corpus.path, tmp_path / "home"))


@pytest.fixture(scope="session")
def _public(_corpus, tmp_path_factory):
    root = tmp_path_factory.mktemp("public")
    return release(Cli(shutil.copytree(_corpus.path, root / "home")).home, "v1", Request(out=root / "release")).path


@pytest.fixture
def public(_public, tmp_path):
    """A researcher's copy of v1's public release."""
    return shutil.copytree(_public, tmp_path / "copy")


@pytest.fixture
def detector(monkeypatch):
    """In place of the real one, it finds a face on the passenger's side of every frame."""
    pytest.importorskip("cv2")
    monkeypatch.setattr(spot_check, "load_detector", lambda: lambda pixels, camera: np.array([[*FACE, 0.9]]))
