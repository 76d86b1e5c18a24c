import polars as pl
import pytest

from baton_assets.protocol.quality import assess
from baton_assets.protocol.stretches import find_stretches
from baton_models.schema.recipe import Recipe, read_recipe
from baton_models.support.errors import UsageError
from baton_models.tables import TABLES
from tests.drives import device, drive, route_name, write_bundle

T = pl.col("time_s")
SPEED, ACCELERATION = 15 + 10 * (T / 5).sin(), 2 * (T / 5).cos()


def assessed(keep=True, car="KIA_EV6", bad=None, **columns):
    streams, recipe = drive(0, 100), Recipe()
    vehicle = TABLES["vehicle_dynamics"].conform(streams["vehicle_dynamics"].with_columns(**columns).filter(keep))
    streams |= {"vehicle_dynamics": vehicle, "radar": TABLES["radar"].empty()}
    return assess(streams, find_stretches(vehicle, recipe.signals), car, recipe.quality, bad)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"keep": T <= 30}, None),
        ({"keep": T < 30}, "too short"),
        ({"keep": (T < 14) | (T > 86)}, "too short"),
        ({"keep": False}, "too short"),
        ({"vEgo": pl.when(T >= 10).then("vEgo")}, None),
        ({"vEgo": pl.when(T > 10).then("vEgo")}, "only 89.9%"),
        ({"cc_latActive": None}, None),
        ({"cc_latActive": None, "cruiseState_enabled": None}, "only 0.0%"),
        ({"car": "MOCK"}, "MOCK"),
        ({"time_s": T * 1000}, "must be in seconds"),
        ({"time_s": pl.when(T > 99.85).then(1e18).otherwise(T)}, "can't be seconds"),
        ({"vEgo": 900}, "vEgo has values outside -30 to 120"),
        ({"bad": {"steeringAngleDeg": 100}}, None),
        ({"bad": {"steeringAngleDeg": 101}}, "10.1% of steeringAngleDeg's values are unreadable or outside"),
        ({"bad": {"laneChangeState": 1000}}, None),
        ({"vEgo": SPEED, "aEgo": ACCELERATION}, None),
        ({"vEgo": SPEED * 3.6, "aEgo": ACCELERATION}, "3.6 times as fast as aEgo (m/s²) says: vEgo may be in km/h"),
        ({"vEgo": pl.when(T != 50).then(SPEED * 2.237).otherwise(0), "aEgo": ACCELERATION}, "may be in mph"),
        ({"vEgo": SPEED, "aEgo": ACCELERATION / 9.81}, "may be in g"),
        ({"vEgo": SPEED, "aEgo": ACCELERATION * 3.6}, "a wrong unit"),
        ({"vEgo": SPEED * 3.6}, None),
    ],
)
def test_each_rule_of_the_filter(change, fault):
    faults = assessed(**change).faults
    assert fault in "; ".join(faults) if fault else not faults


@pytest.mark.parametrize(
    ("lateral", "cruise", "controller", "stack"),
    [
        (0, 0, 0, "never_assisted"),
        (0, 1, 0, "stock"),
        (None, 1, None, "stock"),
        (1, 1, 0, "openpilot_steering"),
        (1, 0, 0, "openpilot_steering"),
        (1, 1, 1, "openpilot_both"),
    ],
)
def test_stacks(lateral, cruise, controller, stack):
    columns = {"cc_latActive": lateral, "cruiseState_enabled": cruise, "cs_longControlState": controller}
    found = assessed(**{name: None if on is None else (T > 70) * on for name, on in columns.items()})
    assert (found.stack, found.unknown_flag) == (stack, "cc_latActive" if lateral is None else None)


@pytest.mark.slow
def test_the_recipe_sets_the_share_of_bad_values(baton, tmp_path):
    streams = drive(0, 40)
    streams["planning"] = streams["planning"].with_columns(laneLeft_y=pl.when(T < 2).then(-100.5).otherwise(1))
    baton("ingest", write_bundle(tmp_path / "in", device(0), route_name(0), streams), "--consent", "a form")
    note = "20 impossible or unreadable values of laneLeft_y are null"
    assert baton.sql("SELECT status, notes FROM routes") == [("accepted", note)]
    (baton.path / "recipe.toml").write_text("[quality]\nmax_bad_share = 0.01\n")
    assert "5.0% of laneLeft_y's values are unreadable or outside -100 to 100 (1% allowed)" in baton("ingest").out


def test_rates_are_recorded_and_a_missing_stream_has_none():
    rates = assessed(keep=~T.is_between(20, 60)).rates_hz
    assert (rates["vehicle_dynamics"], rates["radar"]) == (10, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[events]\nblip = 2", "events.blip"), ("[splits]\nshares = [0.5, 0.1, 0.1]", "add up to 1"), ("a: 1", "TOML")],
)
def test_a_faulty_recipe_names_its_file_and_cause(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=f"mine.toml.*{cause}"):
        read_recipe(tmp_path / "mine.toml")
