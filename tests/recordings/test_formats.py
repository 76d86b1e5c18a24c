"""A format is one record: another package adds one, and the manual lists Baton's own."""

import json
import os
import re
from pathlib import Path

import pytest

from baton_assets.docgen.formats import table
from baton_assets.recordings.discovery import find
from baton_assets.recordings.formats import formats
from baton_assets.recordings.source import RecordingError
from tests.recordings.logs import decode_source, write

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs" / "recordings.md").read_text(encoding="utf-8")
COLUMN_MAP, ENTRY_POINT = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
(EXAMPLE,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
READER = "import os\n" + EXAMPLE.replace("notes=[]", 'notes=[f"read by {os.getpid()}"]')


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installed, as pip would leave it."""
    site = tmp_path / "site"
    write(site / "our_logger.py", READER.encode())
    write(site / "our_logger-1.dist-info" / "METADATA", b"Name: our-logger\nVersion: 1\n")
    declared = ENTRY_POINT.replace("project.entry-points.", "").replace('"', "")
    points = write(site / "our_logger-1.dist-info" / "entry_points.txt", declared.encode())
    monkeypatch.syspath_prepend(site)
    formats.cache_clear()
    yield points
    formats.cache_clear()


def trip(speed):
    time_s = [row / 10 for row in range(600)]
    columns = {"time_s": time_s, "vEgo": [speed] * 600, "cruiseState_enabled": [time >= 30 for time in time_s]}
    return json.dumps(columns).encode()


def test_another_packages_format_is_ingested_in_worker_processes(baton, package, tmp_path, monkeypatch):
    monkeypatch.setattr("baton_assets.support.pool._WORTH_PROCESSES", 1)
    monkeypatch.setenv("BATON_WORKERS", "2")
    for speed in (10, 20):
        write(tmp_path / "drives" / f"{speed}.trip", trip(speed))
    assert "2 accepted" in baton("ingest", tmp_path / "drives", "--contributor", "Ann", "--consent", "form").out
    for (notes,) in baton.sql("SELECT notes FROM routes"):
        assert "read by" in str(notes) and f"read by {os.getpid()}" not in str(notes)
    baton("freeze", "v1")
    assert baton.sql("SELECT time_s, kind FROM events") == [(30, "handover")] * 2


def test_a_route_whose_format_is_no_longer_installed_says_so(package, tmp_path):
    (source,) = find(write(tmp_path / "a.trip", trip(10)))
    package.unlink()
    formats.cache_clear()
    with pytest.raises(RecordingError, match="the package that reads the format 'trip' is not installed"):
        decode_source(source, tmp_path)


def test_an_entry_that_is_no_format_is_refused(package):
    package.write_text("[baton.formats]\ntrip = our_logger:read\n")
    with pytest.raises(RecordingError, match=r"our_logger:read: .* must be a Format"):
        formats()


def test_the_manual_lists_every_format():
    assert table().strip() in MANUAL


def test_the_manuals_column_map_is_given_once_and_kept(baton, tmp_path):
    rows = (f"{100 * row},72,5,{'active' if row < 300 else 'off'},{3 * (295 < row < 310)},0\n" for row in range(600))
    write(
        tmp_path / "study" / "a.csv", ("Time,Speed,Wheel,ACC,Brake pressure,Left indicator\n" + "".join(rows)).encode()
    )
    assert "--columns" in baton("ingest", tmp_path / "study", code=1).out
    columns = write(tmp_path / "study.toml", COLUMN_MAP.encode())
    baton("ingest", tmp_path / "study", "--columns", columns, "--contributor", "Ann", "--consent", "form")
    columns.unlink()
    assert "1 route: 1 accepted" in baton("ingest", tmp_path / "study").out
    baton("freeze", "v1")
    assert baton.sql("SELECT time_s, kind, trigger FROM events") == [(30, "takeover", "brake")]
