"""The rules of the tree: what may import what, and that the manual is current."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from baton_assets.docgen.reference import pages

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from baton_models import Benchmark", "dagster torch baton_assets"),
        (
            "from baton_assets.cli import load_command; load_command('status'); load_command('sql')",
            "dagster torch polars numpy numba pandas",
        ),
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


def test_only_the_home_speaks_sql_to_the_ledger():
    speaks = re.compile(r"ledger\.(?!transaction|compact|db\b|path)\w+\(")
    assert speaks.search((ROOT / "baton_assets/home/routes.py").read_text())
    sources = (file for file in ROOT.glob("baton_assets/**/*.py") if file.parent.name != "home")
    assert [file.name for file in sources if speaks.search(file.read_text())] == []


def test_the_diagram_shows_the_layers_that_the_linter_enforces():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    enforced = {one["containers"][0]: one["layers"] for one in contracts if "containers" in one}
    diagram = (ROOT / "docs/architecture.md").read_text().split("```")[1]
    blocks = [block.strip().splitlines() for block in diagram.split("\n\n")]
    assert {name: [line.strip().split("  ")[0] for line in lines] for name, *lines in blocks} == enforced


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([\w/]+\.(?:py|sql))`", (ROOT / "docs/architecture.md").read_text())
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "baton_assets" / name).exists()] == []
