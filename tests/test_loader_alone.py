"""The distribution baton-models: the same source, with few dependencies."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
WHOLE, LOADER = (
    tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in (".", "baton_models")
)

SCORE_A_FILE = """
import builtins, sys

def checked(name, globals=None, *rest, original=builtins.__import__, **more):
    if (globals or {}).get("__name__", "").startswith("baton_models"):
        print(name.partition(".")[0])
    return original(name, globals, *rest, **more)

builtins.__import__ = checked
sys.modules.update(dict.fromkeys(["scipy", "sklearn", "pyarrow", "pandas", "xgboost", "torch"]))

import polars as pl
from baton_models import Benchmark

bench = Benchmark(sys.argv[1])
windows = bench.windows("takeover", sampling="continuous")
bench.events(), bench.signals(windows[:2], context_s=20)
bench.statistics(windows).select("window_id", score="face_yaw_last").write_csv(sys.argv[2])
assert bench.evaluate(windows, pl.read_csv(sys.argv[2]))["auroc"] > 0.6
"""


def test_it_asks_for_what_the_whole_asks_for():
    assert LOADER["version"] == WHOLE["version"]
    assert set(LOADER["dependencies"]) <= set(WHOLE["dependencies"])
    assert LOADER["optional-dependencies"]["neural"] == WHOLE["optional-dependencies"]["neural"]


def test_scoring_imports_only_its_dependencies_and_nothing_of_unix_alone(trained, tmp_path):
    ran = subprocess.run(
        [sys.executable, "-c", SCORE_A_FILE, trained, tmp_path / "scores.csv"], cwd=ROOT, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    imported, distributions = set(ran.stdout.split()), packages_distributions()
    outside = {
        distributions[name][0].replace("_", "-") for name in imported - sys.stdlib_module_names - {"baton_models"}
    }
    assert "polars" in outside and outside <= {re.split("[<>=]", line)[0] for line in LOADER["dependencies"]}
    assert not imported & {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios"}
