import shutil

import polars as pl
import pytest

from baton_models import Benchmark
from tests.drives import drive
from tests.version_folders import build_version


def uneven_drive(number):
    """Every third route has a gap in it, and every fourth no radar."""
    streams = drive(number, seconds=150, cue=2.0)
    if number % 3 == 0:
        streams = {name: rows.filter(~pl.col("time_s").is_between(70, 76.03)) for name, rows in streams.items()}
    if number % 4 == 0:
        streams["radar"] = streams["radar"].clear()
    return streams


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A version that no test writes to, in a folder whose name would be a glob."""
    return build_version(tmp_path_factory.mktemp("a [b] *") / "v1", 20, 1, uneven_drive)


@pytest.fixture(scope="session")
def bench(built):
    return Benchmark(built)


@pytest.fixture
def version(built, tmp_path):
    """A copy to train in."""
    return shutil.copytree(built, tmp_path / "copy [1]")
