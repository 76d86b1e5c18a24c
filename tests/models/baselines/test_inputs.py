"""What the models read, against plain slices of the grid."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from baton_models import Benchmark, Examples, Fitted, RunSpec, runs
from baton_models.baselines import baton_plus
from baton_models.support.errors import UsageError
from baton_models.support.files import read_table
from baton_models.tables import TABLES
from baton_models.training import context
from tests.drives import drive
from tests.models.baselines.planted import job
from tests.version_folders import build_version


@pytest.fixture(scope="module")
def gapped(tmp_path_factory):
    """Action windows in no order, of routes with a gap from 20 to 26 s and no radar."""

    def make_drive(number):
        streams = {
            name: rows.filter(~pl.col("time_s").is_between(20, 25.95)) for name, rows in drive(number, 45).items()
        }
        return streams | {"radar": streams["radar"].clear()}

    bench = Benchmark(build_version(tmp_path_factory.mktemp("gapped") / "v", 3, 1, make_drive))
    windows = bench.windows("action", None).sample(40, shuffle=True, seed=0)
    return Examples(bench, RunSpec(model="xgboost", task="action"), windows)


def before(examples, route_id, end_s, points):
    """The last grid rows of a window's own stretch, with NaN in front where it is too short."""
    grid = read_table(examples.bench.folder.file("grid", route_id)).select(examples.channels).to_numpy().astype(float)
    stretch = read_table(examples.bench.folder.file("stretches", route_id)).filter(pl.col("start_s") < end_s)[-1]
    own = grid[stretch["first_point"][0] :][: round(50 * (end_s - stretch["start_s"][0]))]
    return np.vstack([np.full((points, own.shape[1]), np.nan), own])[-points:]


def pasts(examples, points):
    return np.stack([before(examples, *row, points) for row in examples.windows.select("route_id", "end_s").rows()])


def test_a_long_context_stops_at_a_gap(gapped):
    expected = pasts(gapped, 600)
    with warnings.catch_warnings(action="ignore"):
        steps, means = np.nanmean(expected.reshape(40, 24, 25, -1), axis=2), np.nanmean(expected, axis=1)
    assert np.isnan(steps[:, 0, 0]).any() and not np.isnan(steps[:, 0, 0]).all()
    np.testing.assert_allclose(context.signal_steps(gapped, 12)[:], steps, atol=1e-5)
    np.testing.assert_allclose(gapped.statistics_over(12)[:, ::7], means, atol=1e-5)


@pytest.mark.parametrize("stride", [1, 5])
def test_a_batch_is_the_standardised_window_up_to_its_last_point(gapped, stride):
    torch = pytest.importorskip("torch")
    from baton_models.neural.streams import Batches, Reading, fit_scaling, read_streams

    streams = read_streams(gapped, Reading({}, stride=stride))
    scaling = fit_scaling(streams)
    mean, deviation = scaling["signals"].numpy()
    source = Batches(streams, scaling)
    batch = source[torch.arange(40, device=source.device)]["signals"].cpu()
    expected = ((gapped.signals() - mean) / deviation).clip(-10, 10)[:, stride - 1 :: stride]
    np.testing.assert_allclose(batch, expected, atol=5e-3)


def test_baton_plus_counts_the_time_since_each_flag(gapped):
    table, windows = baton_plus.features(Fitted({}, {"features": {}}), gapped), pasts(gapped, 1000)
    np.testing.assert_allclose(table[:, : 7 * 55], gapped.statistics, atol=1e-5)
    flags = [name for name, dtype in TABLES["grid"].schema.items() if dtype == pl.Int8]
    waits = dict(zip(flags, table[:, -2 * len(flags) :].T, strict=False))
    pressed = windows[:, ::-1, gapped.channels.index("brakePressed")] == 1
    assert waits["brakePressed"] == pytest.approx(np.where(pressed.any(axis=1), pressed.argmax(axis=1) / 50, 60))
    assert np.isnan(waits["leadOne_status"]).all()


def test_baton_plus_adds_negatives_from_its_own_part_alone(planted):
    train = job(planted, "baton_plus").train
    sampled = replace(
        train, spec=RunSpec(model="baton_plus", task="takeover"), windows=planted.windows("takeover", "train")
    )
    added = baton_plus.with_more_negatives(sampled, "train").windows.filter(sampling="continuous")
    assert added.select("part", "label").unique().rows() == [("train", 0)]


def test_a_stored_model_reads_no_other_encoder(version):
    spec = RunSpec(model="baton_plus", task="takeover", quick=True, options={"features": "video_road"})
    (features := version / "features" / "video_road").rename(features.with_suffix(".a"))
    runs.train(version, spec)
    model = runs.load_model(version, spec)
    features.with_suffix(".a").rename(features.with_suffix(".b"))
    bench = Benchmark(version)
    with pytest.raises(UsageError, match=r"no feature 'video_road\.a'"):
        model.predict(bench, bench.windows("takeover"))
    runs.train(version, spec)
    assert runs.load_model(version, spec).fitted.chosen["features"] == {"video_road": "video_road.b"}


def test_scores_name_a_features_longer_context(planted):
    bench = Benchmark(planted.folder.path)
    windows = bench.windows("takeover")
    scores = np.nan_to_num(bench.sequences("video_road", windows, 20)[:][:, 0, 0])
    assert bench.evaluate(windows, scores).about["longest_context_read_s"] == 20
    with pytest.raises(UsageError, match="context_s"):
        bench.sequences("video_road", windows, 1e9)
