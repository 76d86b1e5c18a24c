import shutil

import pytest

from baton_models.runs import RunSpec, score, train
from tests.drives import CARS, device, drive, route_name, write_bundle
from tests.homes import Cli
from tests.report.videos import SECONDS, write_videos
from tests.versions import build_version


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder that stands alone, as a release does, with a run for takeovers and one for actions. Don't change it."""
    path = build_version(tmp_path_factory.mktemp("alone") / "v1", 20, 1, lambda number: drive(number, seconds=100))
    for spec in (RunSpec(model="lr", task="takeover", quick=True), RunSpec(model="base_rate", task="action")):
        train(path, spec)
        score(path, spec)
    return path


@pytest.fixture
def alone(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "v1")


@pytest.fixture(scope="session")
def _filmed_home(_blank_home, tmp_path_factory):
    root = tmp_path_factory.mktemp("filmed")
    for number in range(4):
        streams = drive(number, seconds=SECONDS if number < 3 else 20, episode_s=(8, 12))
        bundle = write_bundle(root / "drives", device(number), route_name(number), streams, CARS[number])
        if number < 2:
            write_videos(bundle)
    cli = Cli(shutil.copytree(_blank_home, root / "home"))
    cli("ingest", root / "drives", "--consent", "a form")
    cli("freeze", "v1")
    return cli.path


@pytest.fixture
def filmed(_filmed_home, tmp_path):
    """A home whose v1 has a route each of devices 0, 1 and 2, the first two with video. Device 3's is too short."""
    return Cli(shutil.copytree(_filmed_home, tmp_path / "filmed"))
