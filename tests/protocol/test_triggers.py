"""What began a takeover, and the recipes that choose events by it or by their axis."""

import polars as pl
import pytest

from baton_models.schema.recipe import Recipe
from tests.drives import drive
from tests.version_folders import route_tables


def tables(brake=True, cruise=True, **events):
    """Takeovers at 40 s (brake), 80 s (steering, then brake), 120 s (none) and 160 s (gas, from 4.5 s before)."""
    streams, time_s = drive(0, seconds=175), pl.col("time_s")
    vehicle = streams["vehicle_dynamics"].with_columns(
        cc_latActive=time_s % 40 >= 15,
        cruiseState_enabled=time_s.is_between(20, 30) if cruise else None,
        brakePressed=(time_s.is_between(39.5, 41) | time_s.is_between(79.5, 81)) if brake else None,
        steeringPressed=time_s.is_between(78, 81),
        gasPressed=time_s.is_between(155.5, 156) | time_s.is_between(159.5, 161),
    )
    streams["vehicle_dynamics"] = vehicle.cast(streams["vehicle_dynamics"].schema)
    return route_tables("r0", streams, Recipe(events=events))


def positives(made, task, horizon_s=3):
    windows = made["transition_windows"].filter(task=task, label=1, horizon_s=horizon_s)
    return sorted(set(windows["event_s"]))


def test_the_trigger_is_the_first_input_and_the_system_only_if_every_input_is_known():
    whole, without_brake = tables(), tables(brake=False)
    assert whole["events"].filter(kind="takeover")["trigger"].to_list() == ["brake", "steering", "system", "gas"]
    assert whole["events"].filter(kind="handover")["trigger"].count() == 0
    assert without_brake["events"].filter(kind="takeover")["trigger"].to_list() == [None, "steering", None, "gas"]
    assert positives(whole, "anticipation") == positives(without_brake, "takeover") == [40, 80, 120, 160]
    assert positives(without_brake, "anticipation") == [80, 160]


def test_no_anticipation_window_shows_an_input_within_its_horizon():
    assert positives(tables(), "anticipation", horizon_s=5) == [40, 80, 120]


@pytest.mark.parametrize("sampling", ["sampled", "continuous"])
def test_other_triggers_are_neither_positive_nor_negative(sampling):
    usual, braked = (
        made["transition_windows"].filter(sampling=sampling) for made in (tables(), tables(triggers=["brake"]))
    )
    assert braked.filter(task="handover").equals(usual.filter(task="handover"))
    assert braked.filter(task="takeover", label=1).equals(usual.filter(task="takeover", event_s=40))
    assert set(braked.filter(label=0)["window_id"]) <= set(usual.filter(label=0)["window_id"])
    assert len(braked.filter(task="takeover", label=0))


def test_one_flag_gives_the_events_of_its_axis():
    made = tables(flags=["cruiseState_enabled"])
    assert made["events"].select("time_s", "kind").rows() == [(20, "handover"), (30.1, "takeover")]
    assert made["transition_windows"].filter(task="takeover")["end_s"].is_between(20, 30.1).all()
    assert tables(cruise=False, flags=["cruiseState_enabled"])["transition_windows"].is_empty()
