import shutil

import pytest

from baton_models import Benchmark
from tests.baselines.planted import build_planted


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """No test writes to it."""
    return Benchmark(build_planted(tmp_path_factory.mktemp("planted [a]") / "v1"))


@pytest.fixture
def version(planted, tmp_path):
    return shutil.copytree(planted.folder.path, tmp_path / "copy")
