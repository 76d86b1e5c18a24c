"""The demo's drives, as the protocol sees them."""

from dataclasses import replace

import polars as pl
import pytest

from baton_assets.protocol.actions import label_actions, rule_inputs
from baton_assets.protocol.events import find_events
from baton_assets.protocol.stretches import find_stretches, stretch_table
from baton_assets.recordings.simulator import DEMO, plan_fleet, simulate_drive
from baton_models.schema.recipe import Recipe
from baton_models.tables import ACTIONS, KINDS, SUBTYPES

RECIPE = Recipe()


@pytest.fixture(scope="module")
def drives():
    return [simulate_drive(replace(route, vehicle_hz=10, gaps=0)) for route in plan_fleet(DEMO)[: DEMO.routes]]


def stretches(drive):
    return find_stretches(drive.streams["vehicle_dynamics"], RECIPE.signals)


@pytest.fixture(scope="module")
def events(drives):
    return [find_events(drive.route.name, stretches(drive), RECIPE.events) for drive in drives]


def test_the_events_are_the_planted_episodes_and_no_blip(drives, events):
    for drive, found in zip(drives, events, strict=True):
        planted = [time for episode in drive.state.control.episodes for time in (episode.start_s, episode.end_s)]
        assert found["time_s"].to_list() == pytest.approx(planted, abs=0.01)
    changes = sum(len(stretch.runs.active) - 1 for drive in drives for stretch in stretches(drive))
    assert changes > sum(map(len, events)) + 40


def test_events_are_as_varied_as_real_ones(events):
    every = pl.concat(events).with_columns(since_s=pl.col("time_s").diff().over("route_id"))
    assert set(every.select("kind", "subtype").rows()) == {(kind, subtype) for kind in KINDS for subtype in SUBTYPES}
    assert 0.88 < every.filter(kind="takeover")["override_onset_s"].is_not_null().mean() < 0.96
    assert 0.03 < (every.filter(kind="handover")["since_s"] < 5).mean() < 0.2


def test_every_action_is_common(drives):
    signals = RECIPE.signals
    inputs = [rule_inputs(drive.streams, stretch_table(stretches(drive), signals), signals) for drive in drives]
    actions = pl.concat(label_actions("route", each, RECIPE) for each in inputs)["action"]
    assert all(0.02 < (actions == action).mean() < 0.5 for action in ACTIONS)
