"""The rules of the tree: what may import what, and that the manual is current."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from baton_assets.reference import pages

ROOT = Path(__file__).resolve().parents[2]


def importers(module, within="baton_*"):
    """The source files that import the module, anywhere in their text."""
    found = set()
    for file in ROOT.glob(f"{within}/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            if any(f"{name}.".startswith(f"{module}.") for name in names):
                found.add(file.relative_to(ROOT))
    return found


def test_only_the_definitions_import_dagster():
    assert {str(file.parent) for file in importers("dagster")} == {"baton_assets/defs"}


def test_the_researchers_package_stands_alone():
    assert importers("baton_assets", "baton_models") == set() != importers("baton_models", "baton_assets")


def test_the_protocol_is_pure():
    for other in ("home", "corpus", "versions", "governance", "recordings", "media", "release", "defs", "cli"):
        assert not importers(f"baton_assets.{other}", "baton_assets/benchmark")


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from baton_models import Benchmark", "dagster torch baton_assets"),
        ("from baton_assets.cli import build_app; build_app()", "dagster torch polars numpy numba pandas"),
    ],
)
def test_what_an_import_loads(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(unwanted.split()).intersection(loaded) == set()


def test_the_generated_pages_are_current():
    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"


def test_every_link_of_the_manual_leads_somewhere():
    manual = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = {
        (page.parent / target).resolve()
        for page in manual
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [link for link in links if not link.exists()] == []
    assert set(ROOT.glob("docs/*.md")) <= links
