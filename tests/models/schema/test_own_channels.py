import duckdb
import numpy as np
import polars as pl
import pytest

from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.table_scan import in_tables
from baton_assets.protocol.grid import can_streams, grid_at
from baton_assets.recordings.tables import CAN
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Recipe, read_recipe
from baton_models.support.errors import UsageError
from tests.drives import drive

AT = np.arange(0, 12, 0.02)


@pytest.fixture(scope="module")
def streams():
    streams = drive(0, seconds=12)
    speed = pl.when(pl.col("time_s") < 2).then(1e-20 * pl.col("time_s").floor()).when(pl.col("time_s") > 3).then("vEgo")
    return streams | {"vehicle_dynamics": streams["vehicle_dynamics"].with_columns(vEgo=speed.cast(pl.Float32))}


@pytest.mark.parametrize(
    "sql",
    [
        "leadOne_dRel / nullif(vEgo, 0)",
        "leadone_drel / VEGO",
        "CASE WHEN leadOne_status = 1 AND vEgo BETWEEN 5 AND 15 THEN -leadOne_vRel ELSE 1/3.0 END",
        "sqrt(pow(accel_x, 2) + accel_y * accel_y) * 1e-1",
        "greatest(abs(aEgo), vEgo / 30) + coalesce(vEgo, .5)",
        "(leftBlinker + rightBlinker) * 100 * 100 / 3",
        "leftBlinker IN (rightBlinker, gasPressed)",
        "leftBlinker IN (rightBlinker)",
        "vEgo IS NULL OR laneChangeState IN (1, 2)",
    ],
)
def test_a_formula_gives_what_duckdb_gives(streams, sql):
    grid = grid_at(streams, AT, Recipe(channels={"mine": {"sql": sql}}))
    rows = duckdb.from_arrow(grid.cast(pl.Float64).to_arrow())
    expected = rows.select(f"CAST({sql} AS DOUBLE)").pl().to_series().to_numpy()
    np.testing.assert_allclose(grid["mine"], np.where(np.abs(expected) < 1e9, expected, np.nan), 1e-6)
    assert grid["mine"].is_finite().all() and grid["mine"].count()


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ('sql = "vEgo - avg(vEgo)"', "'avg' is neither a channel"),
        ('sql = "lead(vEgo) OVER ()"', "'lead' is neither"),
        ("sql = \"vEgo + (SELECT 1 FROM read_csv('notes.csv'))\"", "'SELECT' is neither"),
        ("sql = \"vEgo + '1'\"", "has no place"),
        ('sql = "vEgo; vEgo"', "has no place"),
        ('sql = "1"', "reads no channel"),
        ('sql = "vEgo + *"', "not a valid expression"),
        ('sql = "greatest(vEgo, *)"', "not a valid expression"),
        ('sql = "vEgo aEgo"', "not a valid expression"),
        ('sql = "time_s"', "'time_s' is neither"),
        ('sql = "mine + 1"', "in a circle"),
        (f'sql = "{"(" * 30}vEgo{")" * 30}"', "nested"),
        (f'sql = "{"vEgo + " * 200}1"', "at most 1000"),
        ('can = ["A.B"]', "needs groups"),
        ('can = ["SIGNAL"]\ngroups = []', "pattern"),
        ('unit = "s"', "either sql or can"),
        ('sql = "vEgo"\n[channels.VEGO]\nsql = "aEgo"', "is taken"),
    ],
)
def test_what_is_no_channel_of_one_row_is_refused(tmp_path, section, cause):
    (tmp_path / "recipe.toml").write_text(f"[channels.mine]\n{section}")
    with pytest.raises(UsageError, match=cause):
        read_recipe(tmp_path / "recipe.toml")


def test_a_formula_is_withheld_wherever_one_of_its_inputs_is():
    channels = {
        "a": {"sql": "b * vEgo", "groups": []},
        "b": {"sql": "cc_latActive + 0"},
        "c": {"sql": "hands"},
        "d": {"sql": "face_yaw"},
        "hands": {"can": ["EPAS.handsOnLevel"], "groups": ["override"]},
    }
    sets = catalogue_of(Recipe(channels=channels)).input_sets
    assert {name: sorted(channels.keys() & held) for name, held in sets.items()} == {
        "full": ["a", "b", "c", "d", "hands"],
        "leak_safe": ["c", "d", "hands"],
        "anticipation_safe": ["d"],
        "rule_free": ["b", "c", "d", "hands"],
        "no_dms": ["c", "hands"],
    }


@pytest.mark.parametrize(
    ("signal", "private"),
    [
        *((name, True) for name in ("MCU_locationStatus.MCU_longitude", "PPS_PosLat_FO.PPSLat", "ENG1S51.VIN_8")),
        *((name, True) for name in ("CLU1.CF_Clu_Odometer", "TIME.YEAR", "Kombi_02.KBI_Kilometerstand")),
        *((name, False) for name in ("EPAS3S_sysStatus.EPAS3S_handsOnLevel", "WHEEL_SPEEDS.WHEEL_MOVING_FL")),
        *((name, False) for name in ("ESP12.LAT_ACCEL", "ACC_02.TIME_GAP_SET")),
    ],
)
def test_a_formula_of_a_private_signal_is_private(signal, private):
    recipe = Recipe(channels={"raw": {"can": [signal], "groups": []}, "made": {"sql": "raw - 48", "private": False}})
    assert [channel.private for channel in catalogue_of(recipe).channels[-2:]] == [private, private]
    assert ("raw - 48" in str(recipe.changes_from(Recipe()))) != private


def test_the_scan_finds_a_date_in_a_can_channel(streams, tmp_path):
    recipe = Recipe(channels={"mine": {"can": ["A.B"], "groups": []}})
    clock = pl.DataFrame({"time_s": [0.0], "A.B@000": [1.7e9]})
    grid = grid_at(streams | {"A.B@000": clock}, AT, recipe)
    grid.select(pl.lit("r" + "0" * 16).alias("route_id"), pl.Series("time_s", AT), pl.all()).write_parquet(
        tmp_path / "a"
    )
    found = in_tables([tmp_path / "a"], "grid", catalogue_of(recipe), Forbidden("public", [], [], {}))
    assert list(found) == ["mine holds a date: its clock is a wall clock"]


def test_a_can_channel_takes_the_first_signal_that_has_a_sound_value(streams, tmp_path):
    rows = [
        (0, 1, "NEW", [6.0, 7.0, 8.0], ["other", "level"], [[0.0] * 3, [10.0, 99.0, 30.0]], [1], []),
        (0, 2, "OLD", [1.0, 2.0], ["level"], [[1.0, np.nan]], [], []),
        (0, 2, "OLD", [5.0, 6.5], ["level"], [[2.0, 3.0]], [], []),
        (128, 1, "NEW", [0.0], ["level"], [[-1.0]], [], []),
    ]
    pl.DataFrame(rows, CAN.schema, orient="row").write_parquet(tmp_path / "can.parquet")
    own = {"hands": {"can": ["NEW.level", "OLD.level"], "groups": []}, "none": {"can": ["NO.such"], "groups": []}}
    recipe = Recipe(channels=own | {"twice": {"sql": "2 * hands"}})
    grid = grid_at(streams | can_streams(tmp_path, recipe), np.array([0.5, 1, 2.5, 4, 5.9, 7.5, 8, 11]), recipe)
    assert grid["hands"].to_list() == [None, 1, 1, None, 2, 10, 30, None]
    assert grid["twice"].equals(2 * grid["hands"]) and grid["none"].count() == 0
