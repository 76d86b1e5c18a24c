import shutil
from pathlib import Path

import pytest

from tests.drives import write_fleet
from tests.homes import Cli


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
