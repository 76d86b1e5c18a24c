import shutil
from pathlib import Path

import pytest

from baton_models.runs import RunSpec, score, train
from tests.drives import CARS, device, drive, route_name, write_bundle, write_fleet
from tests.homes import Cli
from tests.version_folders import build_version
from tests.video.marked import SECONDS, write_videos


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    """No test may reach the home or the cluster of whoever runs it."""
    for name in ("BATON_HOME", "BATON_DASK_ADDRESS", "BATON_POSTGRES_URL", "BATON_WORKERS"):
        monkeypatch.setenv(name, "")


@pytest.fixture(scope="session")
def real_data():
    """The real recordings, which are not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real recordings are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def _blank_home(tmp_path_factory):
    """Dagster takes seconds to create its tables, so that is done once."""
    import great_expectations  # noqa: F401  (once it is loaded, audits start no process of their own)

    from baton_assets.defs.launch import open_instance

    cli = Cli.new(tmp_path_factory.mktemp("blank") / "home")
    open_instance(cli.home).dispose()
    return cli.path


@pytest.fixture
def baton(_blank_home, tmp_path):
    """The command line, on an empty home."""
    return Cli(shutil.copytree(_blank_home, tmp_path / "home"))


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """Six devices with three routes each, as CSV bundles. Don't change it."""
    return write_fleet(tmp_path_factory.mktemp("fleet"), range(6), range(3), seconds=120)


@pytest.fixture(scope="session")
def _frozen_home(_blank_home, fleet, tmp_path_factory):
    cli = Cli(shutil.copytree(_blank_home, tmp_path_factory.mktemp("frozen") / "home"))
    cli("ingest", fleet, "--consent", "a form")
    cli("freeze", "v1")
    cli("train", "v1", "--model", "base_rate", "--task", "handover", "--quick")
    return cli.path


@pytest.fixture
def frozen(_frozen_home, tmp_path):
    """The command line, on a home in which `fleet` is frozen as v1 and has one trained run."""
    return Cli(shutil.copytree(_frozen_home, tmp_path / "frozen"))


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
