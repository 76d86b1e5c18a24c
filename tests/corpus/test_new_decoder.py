"""A new decoder reads every route again, and loses nothing that it can't make again."""

import shutil

import numpy as np
import polars as pl
import pytest

from baton_assets.corpus import decoding, feature_store
from baton_models.support.files import read_table, write_table
from tests.drives import write_fleet

pytestmark = pytest.mark.slow


@pytest.fixture
def upgrade(monkeypatch):
    """Install a decoder that gives other files, and takes `shift_s` off their times."""

    def install(shift_s=0.0, decode=decoding.decode):
        def newer(source, folder, threads):
            decoded = decode(source, folder, threads)
            for file in folder.glob("*.parquet"):
                write_table(file, read_table(file).with_columns(pl.col("^time_s$") - shift_s))
            return decoded.model_copy(update={"notes": ("newer",), "shift_s": shift_s})

        monkeypatch.setattr(decoding, "decode", newer)
        for module in ("corpus.staleness", "defs.assets.routes"):
            monkeypatch.setattr(f"baton_assets.{module}.DECODER_VERSION", "next")

    return install


def test_a_route_whose_files_are_gone_stays_until_they_are_back(baton, tmp_path, upgrade):
    baton("ingest", write_fleet(tmp_path / "in", [0], [0], seconds=40), "--consent", "x")
    shutil.move(tmp_path / "in", tmp_path / "away")
    upgrade()
    baton("ingest")
    assert baton.sql("SELECT status, notes LIKE '%source files are gone' FROM routes") == [("accepted", True)]
    assert "Stale: nothing" in baton("status").out
    shutil.move(tmp_path / "away", tmp_path / "in")
    baton("ingest")
    assert baton.sql("SELECT status, notes FROM routes") == [("accepted", "newer")]


@pytest.mark.parametrize(
    ("shift_s", "kept"), [(0.0, {"video_road.mine", "video_cabin.made"}), (8.0, {"video_road.mine"})]
)
def test_features_and_errata_follow_the_route(baton, tmp_path, upgrade, shift_s, kept):
    baton("ingest", write_fleet(tmp_path / "in", [0], [0], seconds=60), "--consent", "x")
    baton("freeze", "v1")
    ((route_id, (old,)),) = feature_store.wanted_decodings(baton.home).items()
    (kind, wrong_s), *others = baton.sql("SELECT kind, time_s FROM events ORDER BY time_s")
    baton("erratum", "v1", "--route", route_id, "--remove-event", kind, wrong_s, "--reason", "a bounce")
    for name, method in (("video_road.mine", feature_store.IMPORTED), ("video_cabin.made", "an encoder")):
        feature_store.save(old, name, np.array([10.0, 20.0]), np.ones((2, 4)), method, "")

    upgrade(shift_s)
    baton("ingest")

    new, _ = feature_store.wanted_decodings(baton.home)[route_id]
    assert set(feature_store.records(new)) == kept
    assert read_table(feature_store.feature_file(new, "video_road.mine"))["time_s"].to_list() == [
        10 - shift_s,
        20 - shift_s,
    ]
    assert baton.sql("SELECT kind, time_s FROM events ORDER BY time_s") == [(k, t - shift_s) for k, t in others]
