"""Events, and inputs over more than a window's own length."""

import numpy as np
import polars as pl
import pytest

from baton_models import Benchmark
from baton_models.support.errors import UsageError
from tests.drives import drive
from tests.version_folders import build_version


def with_a_gap(number):
    """Stretches from 0 to 40 s and from 50 to 90 s, in which `vEgo` is the time."""
    streams, time_s = drive(number, seconds=90), pl.col("time_s")
    vehicle = streams["vehicle_dynamics"].remove(time_s.is_between(40, 50, "none"))
    return streams | {"vehicle_dynamics": vehicle.with_columns(vEgo=time_s.cast(pl.Float32))}


@pytest.fixture(scope="module")
def gapped(tmp_path_factory):
    return Benchmark(build_version(tmp_path_factory.mktemp("gapped") / "v1", 3, 1, with_a_gap))


@pytest.mark.parametrize("context_s", [2, 20, 60])
def test_a_context_reaches_neither_past_the_end_nor_across_a_gap(gapped, context_s):
    windows = gapped.windows("action", None).sample(60, shuffle=True, seed=0)
    end_s, signals = windows["end_s"].to_numpy()[:, None], gapped.signals(windows, context_s=context_s)
    at = end_s - np.arange(50 * context_s, 0, -1) / 50
    expected = np.where(at > np.where(end_s > 50, 50, 0) - 1e-6, np.floor(at * 10 + 1e-6) / 10, np.nan)
    np.testing.assert_allclose(signals[:, :, 0], expected, atol=1e-4)
    np.testing.assert_array_equal(signals[:, -100:], gapped.signals(windows)[:, -100:])
    np.testing.assert_allclose(
        gapped.statistics(windows, context_s=context_s)["vEgo_mean"], np.nanmean(expected, 1), 1e-5
    )


@pytest.mark.parametrize("context_s", [0, -5, float("nan"), 1e9])
def test_a_context_that_is_no_span_is_refused(gapped, context_s):
    with pytest.raises(UsageError, match="context_s"):
        gapped.signals(gapped.windows("takeover"), context_s=context_s)


def test_scores_name_a_longer_context(gapped):
    bench = Benchmark(gapped.folder.path)
    windows = bench.windows("takeover")
    for context_s, named in ((5, None), (20, 20)):
        scores = bench.statistics(windows, context_s=context_s)["vEgo_mean"]
        assert bench.evaluate(windows, scores).about.get("longest_context_read_s") == named


def test_events_have_the_part_of_their_windows(gapped):
    events, positives = gapped.events(), gapped.windows("takeover", None).filter(label=1)
    assert set(positives.select("route_id", "event_s", "part").rows()) <= set(
        events.select("route_id", "time_s", "part").rows()
    )
    assert len(events) == gapped.routes.select(pl.sum("handovers") + pl.sum("takeovers")).item()
    assert events["trigger"].is_null().equals(events["kind"] == "handover")
    assert gapped.events(None)["part"].count() == gapped.events("within_driver")["part"].count() == 0
