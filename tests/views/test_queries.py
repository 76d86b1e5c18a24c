import csv
import io
import json
import shutil
from collections import Counter

import polars as pl
import pytest

from baton_assets.defs.launch import open_instance
from baton_assets.views.queries import query, view_definitions
from baton_models.runs import RunSpec, score, scored_seed, train
from tests.homes import Cli

pytestmark = pytest.mark.slow


def columns(cli, view):
    return [row[:2] for row in cli.sql(f"DESCRIBE {view}")]


def test_every_view_has_its_columns_before_it_has_rows(baton, frozen):
    for view in view_definitions():
        assert columns(baton, view) == columns(frozen, view)
        assert baton.one(f"SELECT count(*) FROM {view}") == 0


def test_the_views_join_up(frozen):
    assert frozen.sql(
        "SELECT count(DISTINCT route_id), count(DISTINCT contributor_id), min(version), count(DISTINCT part)"
        " FROM routes JOIN splits USING (route_id) JOIN events USING (route_id) JOIN radar USING (route_id, time_s)"
    ) == [(18, 6, "v1", 3)]
    assert frozen.one("SELECT sum(windows)::INT FROM window_counts WHERE scheme = 'random'") == frozen.one(
        "SELECT count(*) FROM transition_windows"
    )


@pytest.mark.parametrize(
    "text",
    [
        "COPY (SELECT 1) TO '{home}/versions/v1/routes.parquet'",
        "SELECT 1; COPY (SELECT 1) TO '{home}/versions/v1/routes.parquet'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{home}/versions/v1/routes.parquet'",
        "SELECT * FROM read_text('{home}/key')",
        "SELECT * FROM read_text('{home}/versions/../key')",
        "DROP VIEW routes",
    ],
)
def test_a_query_can_neither_write_nor_read_other_files(frozen, text):
    for form in ("table", "csv"):
        frozen("sql", text.format(home=frozen.path), "--format", form, code=2)
    assert frozen.one("SELECT count(*) FROM coverage") == 18


def test_a_homes_name_stays_text(frozen, tmp_path):
    odd = Cli(shutil.move(frozen.path, tmp_path / "it's [a] h*me? 5%20 #é=1"))
    assert odd.sql("SELECT count(DISTINCT route_id), min(version) FROM imu JOIN splits USING (route_id)") == [
        (18, "v1")
    ]
    odd("freeze", "v2")
    assert odd.one("SELECT count(*) FROM coverage") == 36
    with open_instance(odd.home) as instance:
        assert not instance.telemetry_enabled and len(instance.get_runs()) == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == [odd.path.name]


def test_csv_keeps_text_from_running_as_a_formula(baton):
    assert baton("sql", "SELECT '=1+1' AS a, -2 AS b, NULL AS c", "--format", "csv").out == "a,b,c\n'=1+1,-2,\n"


@pytest.mark.parametrize(
    "text",
    [
        "SELECT route_id, time_s, brakePressed = 1 AS braking FROM vehicle_dynamics ORDER BY vEgo DESC, 1, 2; -- why",
        "SELECT range AS n, md5(range::TEXT) AS hash FROM range(150000) ORDER BY hash",
        """SELECT unnest(['a,"b"', NULL, e'two\\nlines', 'é']) AS "it's ""odd"" " """,
    ],
)
def test_an_export_holds_the_rows_of_the_query_in_their_order(frozen, text):
    with query(frozen.home, text) as result:
        names, rows = [column[0] for column in result.description], result.fetchall()
    assert json.loads(frozen("sql", text, "--format", "json").out) == [
        dict(zip(names, row, strict=True)) for row in rows
    ]
    printed = list(csv.reader(io.StringIO(frozen("sql", text, "--format", "csv").out)))
    assert printed == [names, *(["" if cell is None else str(cell) for cell in row] for row in rows)]


def test_predictions_are_those_of_each_run_with_their_part_and_fold(frozen):
    folder = frozen.path / "versions" / "v1"
    specs = [RunSpec(model="lr", task="takeover", quick=True, folds=folds) for folds in (None, 3)]
    for spec in (*specs, RunSpec(model="base_rate", task="action", quick=True)):
        train(folder, spec)
        score(folder, spec)
    found = frozen.sql(
        "SELECT run, part, fold, window_id, score FROM predictions WHERE sampling = 'continuous' AND model = 'lr'"
    )
    stored = (scored_seed(folder, spec, "continuous").with_columns(run=pl.lit(spec.key)) for spec in specs)
    expected = pl.concat(stored, how="diagonal").select("run", "part", "fold", "window_id", "score").rows()
    assert Counter(found) == Counter(expected)
    shares = (
        "SELECT sum(score) AS whole, count(action) AS actions FROM predictions WHERE task = 'action' GROUP BY window_id"
    )
    assert frozen.sql(f"SELECT DISTINCT round(whole, 6), actions FROM ({shares})") == [(1, 7)]
