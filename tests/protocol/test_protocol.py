"""The fast code against the literal reading, on seeded random drives with gaps, blips and events at the edges."""

import numpy as np
import polars as pl
import pytest

from baton_assets.protocol.actions import rule_inputs, threshold_sensitivity
from baton_assets.protocol.stretches import find_stretches
from baton_assets.protocol.windows import Clock, transition_windows
from baton_models.schema.channels import CHANNELS, STREAMS
from baton_models.schema.recipe import Recipe
from baton_models.store.grid import as_array, end_rows
from baton_models.tables import KINDS, RULES, STATISTICS, TABLES
from tests.drives import drive
from tests.protocol import literal
from tests.version_folders import route_tables

pytestmark = pytest.mark.slow

RECIPE = Recipe()
LENGTHS = [0.1, 0.3, 0.9, 1.0, 1.1, 1.5, 1.9, 2.0, 2.1, 3.0, 5.0, 8.0, 12.0, 17.0, 24.0]


def rough_drive(seed, seconds=130):
    """Even seeds have rows on exact tenths, which land on every threshold; odd ones jitter."""
    rng = np.random.default_rng(seed)
    start, streams = rng.choice([0, 1234.5]), {}
    gaps = [(at, at + rng.choice([1.9, 2.0, 2.1, 7])) for at in rng.integers(5, seconds, 2)]
    for name, channels in STREAMS.items():
        hz = 10 if name == "vehicle_dynamics" else rng.choice([1, 4])
        time_s = np.arange(seconds * hz) / hz + seed % 2 * rng.uniform(0, 0.05, seconds * hz)
        for first, last in gaps if name == "vehicle_dynamics" else [(40, 44)]:
            time_s = time_s[(time_s <= first) | (time_s >= last - 1e-9)]
        columns = {
            c.name: rng.uniform(size=len(time_s)) > 0.97 if c.discrete else rng.uniform(size=len(time_s))
            for c in channels
        }
        picks = {
            "vEgo": [0.2, 0.5, 9, 9, 9, 30],
            "aEgo": [-1, -0.35, 0, 0, 0.37, 1],
            "steeringAngleDeg": [0, 0, 0, 5, -7, 10, -12],
            "leadOne_status": [0, 1],
            "leadOne_dRel": [20, 60, np.nan],
        }
        columns |= {key: rng.choice(values, len(time_s)) for key, values in picks.items() if key in columns}
        if name == "vehicle_dynamics":
            run = np.searchsorted(np.cumsum(rng.choice(LENGTHS, 200)), time_s + 1e-9) + seed // 2
            flags = rng.integers(1, 4, 300)[run] * (run % 2)
            columns |= {"cc_latActive": flags & 1, "cruiseState_enabled": flags >> 1}
        streams[name] = TABLES[name].conform(pl.DataFrame({"time_s": start + time_s, **columns}, nan_to_null=True))
    return streams


@pytest.fixture(scope="module", params=range(16))
def case(request):
    streams = rough_drive(request.param)
    rows = {name: frame.to_dicts() for name, frame in streams.items()}
    return rows, literal.stretches(rows["vehicle_dynamics"]), route_tables("r0", streams, RECIPE)


def rounded(times):
    return sorted({round(time, 5) for time in times})


def test_events(case):
    _, stretches, tables = case
    expected = [(stretch, *event) for stretch in stretches for event in literal.events(stretch)]
    assert tables["events"].select("time_s", "kind").rows() == [(e, kind) for _, e, kind in expected]
    for (stretch, e, kind), found in zip(expected, tables["events"].to_dicts(), strict=True):
        assert found["override_onset_s"] == (literal.onset(stretch, e) if kind == "takeover" else None)
        assert found["subtype"] == (literal.subtype(stretch, e) or found["subtype"]) is not None


@pytest.mark.parametrize("horizon", [1, 3, 5])
def test_transition_windows(case, horizon):
    _, stretches, tables = case
    for kind in KINDS:
        windows = tables["transition_windows"].filter(task=kind, horizon_s=horizon)
        parts = [literal.transition_windows(stretch, kind, horizon) for stretch in stretches]
        positives, candidates, continuous = ([one for part in parts for one in part[k]] for k in range(3))
        sampled = windows.filter(sampling="sampled")
        assert [round(t, 5) for t in sampled.filter(label=1)["end_s"]] == rounded(positives)
        negatives = rounded(sampled.filter(label=0)["end_s"])
        assert set(negatives) <= set(rounded(candidates))
        assert len(negatives) == min(30 * horizon * len(tables["events"].filter(kind=kind)), len(candidates))
        found = windows.filter(sampling="continuous").select("end_s", "label").rows()
        assert [(round(t, 5), label) for t, label in found] == [(round(t, 5), label) for t, label in continuous]
    assert tables["transition_windows"]["window_id"].is_unique().all()


def test_anticipation_keeps_what_ends_a_second_before_the_onset(case):
    _, stretches, tables = case
    onsets = {
        (h, e): literal.onset(stretch, e, max(h, 3))
        for stretch in stretches
        for e, _ in literal.events(stretch)
        for h in (1, 3, 5)
    }
    takeover, anticipation = (
        tables["transition_windows"].filter(task=task).select("horizon_s", "sampling", "end_s", "event_s").rows()
        for task in ("takeover", "anticipation")
    )
    assert anticipation == [
        row for row in takeover if (onset := onsets.get((row[0], row[3]))) is None or row[2] <= onset - 1 + 1e-6
    ]


def test_actions_and_their_windows(case):
    rows, stretches, tables = case
    labelled = [literal.actions(rows, stretch) for stretch in stretches]
    assert tables["actions"].select("time_s", "action").rows() == [(t, a) for part in labelled for t, a, _ in part]
    expected = [window for pair in zip(stretches, labelled, strict=True) for window in literal.action_windows(*pair)]
    assert tables["action_windows"].select("end_s", "label", *(f"ml_{rule}" for rule in RULES)).rows() == expected


def test_inputs_and_their_statistics(case):
    rows, stretches, tables = case
    grid, stored = as_array(tables["grid"]), tables["statistics"]
    for window in stored.gather_every(max(len(stored) // 3, 1)).to_dicts():
        t = window["end_s"]
        t0 = max(stretch[0]["time_s"] for stretch in stretches if stretch[0]["time_s"] < t)
        (end,) = end_rows(tables["stretches"], np.array([t]), RECIPE)
        for stream, channel in (("vehicle_dynamics", "vEgo"), ("radar", "leadOne_dRel"), ("imu", "gyro_z")):
            near = [row for row in rows[stream] if t - 8 < row["time_s"] < t + 1]
            values = np.array(literal.window_input(near, channel, t0, t), float)
            np.testing.assert_array_equal(grid[end - 250 : end, list(CHANNELS).index(channel)], values)
            k, seen = np.flatnonzero(~np.isnan(values)), values[~np.isnan(values)]
            expected = [None] * 7
            if len(seen):
                slope = np.polyfit(k / 50, seen, 1)[0] if len(seen) > 1 else None
                expected = [seen.mean(), seen.std(), seen.min(), seen.max(), seen[0], seen[-1], slope]
            assert [window[f"{channel}_{name}"] for name in STATISTICS] == pytest.approx(expected, abs=1e-5, rel=1e-5)


def with_flags(lateral, cruise, seconds=60):
    """A drive whose flags are given as expressions of time."""
    streams = drive(0, seconds)
    vehicle = streams["vehicle_dynamics"].with_columns(cc_latActive=lateral, cruiseState_enabled=cruise)
    return streams | {"vehicle_dynamics": TABLES["vehicle_dynamics"].conform(vehicle)}


T = pl.col("time_s")


def test_a_missing_flag_is_no_takeover():
    blank = pl.when(~T.is_between(20, 30)).then(T >= 10)
    for lateral, cruise, stretches in ((blank, pl.lit(0), 1), (blank, blank, 2), (pl.lit(None), blank, 2)):
        tables = route_tables("r0", with_flags(lateral, cruise), RECIPE)
        assert tables["events"].select("time_s", "kind").rows() == [(10.0, "handover")]
        assert len(tables["stretches"]) == stretches


def test_a_second_without_speed_has_no_action():
    streams = drive(0, 60)
    streams["vehicle_dynamics"] = streams["vehicle_dynamics"].with_columns(vEgo=pl.when(T >= 8).then("vEgo"))
    tables = route_tables("r0", streams, RECIPE)
    assert tables["actions"]["time_s"][0] == 8.5
    assert tables["action_windows"]["end_s"][0] == 9.0


def test_negatives_are_capped_and_drawn_from_the_route_alone():
    streams = with_flags(T >= 2400, pl.lit(0), seconds=2500)
    stretches = find_stretches(streams["vehicle_dynamics"], RECIPE.signals)
    events = route_tables("r0", streams, RECIPE)["events"]

    def negatives(route_id, **rules):
        windows = transition_windows(Clock(route_id), stretches, events, Recipe(windows=rules))
        return windows.filter(task="handover", horizon_s=3, sampling="sampled", label=0)["end_s"].to_list()

    assert len(negatives("r0")) == 90
    assert len(negatives("r0", negatives_per_event_second=999)) == 1000
    assert negatives("r0") == negatives("r0") != negatives("r1")
    assert negatives("r0") != negatives("r0", seed=1)


def test_a_window_keeps_its_id_when_the_clock_starts_earlier():
    ids = [
        pl.DataFrame({"end_s": [end_s]}).select(Clock("r0", origin_s).window_id(pl.lit("H3s"))).item()
        for end_s, origin_s in ((12.345678, 1060.5), (72.345678, 1000.5), (12.345678, 1000.5))
    ]
    assert ids[0] == ids[1] != ids[2]


def test_threshold_sensitivity_counts_the_labels_that_change():
    streams = drive(0, 40)
    calm = {"aEgo": 0, "steeringAngleDeg": 0, "brakePressed": 0, "vEgo": pl.when(T < 10).then(0.55).otherwise(9)}
    streams["vehicle_dynamics"] = TABLES["vehicle_dynamics"].conform(streams["vehicle_dynamics"].with_columns(**calm))
    inputs = rule_inputs(streams, route_tables("r0", streams, RECIPE)["stretches"], RECIPE.signals)
    table = threshold_sensitivity(inputs, RECIPE.actions)
    assert len(table) == 7 * 4
    assert table.filter(pl.col("share") > 0).select("threshold", "change", "share").rows() == [
        ("stopped_speed", 0.2, 0.25),
        ("stopped_speed", 0.3, 0.25),
    ]
