import shutil
from dataclasses import replace

import pytest

from baton_models import Benchmark
from baton_models.trees import fitting
from tests.models.baselines.planted import build_planted


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """No test writes to it."""
    return Benchmark(build_planted(tmp_path_factory.mktemp("planted [a]") / "v1"))


@pytest.fixture
def version(planted, tmp_path):
    return shutil.copytree(planted.folder.path, tmp_path / "copy")


@pytest.fixture
def small_steps(monkeypatch):
    """The quick presets, scaled to a version that is a fraction of the demo's size."""
    from baton_models.neural import classifier

    monkeypatch.setattr(classifier, "QUICK", replace(classifier.QUICK, batch=64))
    monkeypatch.setattr(classifier, "QUICK_STRIDE", 10)
    monkeypatch.setattr(fitting, "QUICK", replace(fitting.QUICK, max_trees=25))
