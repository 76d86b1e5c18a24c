import shutil
import tempfile

import numpy as np
import polars as pl
import pytest
from matplotlib.image import imread

from baton_assets.prediction.drives import predict
from baton_models.runs import RunSpec, scored_seed, train
from baton_models.support.errors import UsageError
from tests.drives import CARS, device, drive, route_name, write_bundle
from tests.homes import Cli, contents

pytestmark = pytest.mark.slow

SPEC = RunSpec(model="lr", task="takeover", quick=True, options={"context_s": 20})


@pytest.fixture(scope="module")
def version(_frozen_home, tmp_path_factory):
    folder = shutil.copytree(_frozen_home / "versions" / "v1", tmp_path_factory.mktemp("predicting") / "v1")
    train(folder, SPEC)
    return folder


def bundle(folder, streams, number=77):
    return write_bundle(folder, device(number), route_name(number), streams, CARS[0])


def test_a_recording_gets_the_stored_predictions_and_then_more_to_its_end(version, _frozen_home):
    scored = scored_seed(version, SPEC, "continuous")
    paths, added = dict(Cli(_frozen_home).sql("SELECT route_id, source_path FROM routes")), 0
    alarms = hours = 0
    for (route_id, part), stored in scored.group_by("route_id", "part"):
        table = predict(version, paths[route_id], "lr", budget=300).table
        assert table["end_s", "score"].head(len(stored)).equals(stored["end_s", "score"])
        assert (table.sort("score")["risk"].diff().drop_nulls() >= 0).all() and table["risk"].is_between(0, 1).all()
        added += len(table) - len(stored)
        if part == "val":
            bins = (
                table.join(stored.filter(label=0), on="end_s")
                .group_by((pl.col("end_s") + 1e-6) // 3)
                .agg(pl.max("alarm"))
            )
            alarms, hours = alarms + bins["alarm"].sum(), hours + len(bins) * 3 / 3600
    assert added and alarms == int(300 * hours + 1e-9) > 0


def test_no_score_depends_on_what_follows(version, tmp_path):
    streams = drive(77, seconds=120)
    whole = predict(version, bundle(tmp_path / "whole", streams), "lr").table
    for end_s in whole["end_s"].gather([3, len(whole) // 2]):
        cut = {name: rows.filter(pl.col("time_s") <= end_s + 0.05) for name, rows in streams.items()}
        assert predict(version, bundle(tmp_path / f"{end_s}", cut), "lr").table.equals(
            whole.filter(pl.col("end_s") <= end_s)
        )


def test_the_command_names_what_is_lacking_goes_on_after_a_fault_and_keeps_nothing(version, tmp_path, monkeypatch):
    streams = drive(78, seconds=60)
    bundle(tmp_path / "in", streams | {"radar": streams["radar"].clear()})
    (bundle(tmp_path / "in", streams, 79) / "vehicle_dynamics.csv").write_text("time_s\n1\n")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    baton, before = Cli(tmp_path / "no home"), contents(version, skip=())
    for name in ("risk.csv", "risk.png"):
        said = baton("predict", version, tmp_path / "in", "--model", "lr", "--out", tmp_path / name, code=1).err
        assert "it lacks leadOne_" in said and "baton: " in said
    table = pl.read_csv(tmp_path / "risk.csv")
    assert table.columns == ["recording", "end_s", "score", "risk", "alarm"] and table["recording"].n_unique() == 1
    assert np.ptp(imread(tmp_path / "risk.png")) > 0.5
    assert contents(version, skip=()) == before and not baton.path.exists() and not list(tmp_path.glob("scratch/*"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"model": "xgboost"}, "no trained model"),
        ({"task": "handover"}, "has no run on these windows"),
        ({"budget": -1}, "0 or more"),
        ({"paths": "nowhere"}, "no such file"),
        ({"seed": 5}, "has no seed 5"),
        ({"model": RunSpec(model="lr", task="takeover", folds=3)}, "without --folds"),
        ({"model": RunSpec(model="lr", task="action")}, "predicts an event"),
    ],
)
def test_a_wrong_call_is_refused(version, call, message):
    with pytest.raises(UsageError, match=message):
        predict(**{"version": version, "paths": version, "model": "lr"} | call)
