"""The causality check cuts recordings and decodes them again."""

import shutil

import numpy as np
import polars as pl
import pytest

from baton_assets.corpus import cut_recording
from baton_assets.protocol.audit.findings import read_findings
from baton_assets.recordings.missing import Cleaner
from baton_assets.versions.building import Stage, build
from baton_assets.versions.planning import plan_version
from tests.drives import device, drive, route_name, write_bundle
from tests.recordings.logs import event, opening, write_route

pytestmark = pytest.mark.slow


@pytest.fixture
def drives(tmp_path):
    """A bundle and a log in which `brake` is never filled, and the driver first brakes after 40 s."""
    streams = drive(0, seconds=60)
    vehicle = streams["vehicle_dynamics"].with_columns(brake=0, brakePressed=(pl.col("time_s") > 40).cast(pl.Int8))
    write_bundle(tmp_path / "in", device(0), route_name(0), {"vehicle_dynamics": vehicle}, "HONDA_CIVIC")
    states = [event(at / 10, carState={"vEgo": 9, "cruiseState": {}, "brakePressed": at > 400}) for at in range(600)]
    write_route(tmp_path / "in", opening("HONDA_CIVIC") + states)
    return tmp_path / "in"


def causality(cli, name="v1"):
    plan_version(cli.home, name)
    return next(one for one in read_findings(build(cli.home, name, Stage.AUDIT).path) if one.check == "causality")


def test_a_decoder_that_reads_ahead_is_caught(baton, drives, monkeypatch):
    def by_all_rows(self, name, columns):
        is_unfilled = name == "brake" and columns["brakePressed"].any()
        return np.full(len(columns[name]), np.nan) if is_unfilled else columns[name]

    monkeypatch.setattr(Cleaner, "_since_filled", by_all_rows)
    baton("ingest", drives, "--consent", "a form")
    found = causality(baton)
    assert found.status == "failed"
    assert [(row["step"], row["channels"]) for row in found.rows] == [("decoding", "brake")] * 2


def test_the_check_says_what_it_could_not_decode_again(baton, drives, monkeypatch):
    baton("ingest", drives, "--consent", "a form")
    found = causality(baton)
    assert (found.status, found.summary) == ("passed", "20 windows rebuilt; 2 of 2 recordings cut and decoded again")
    baton("freeze", "v1")
    shutil.rmtree(drives / "HONDA_CIVIC")
    assert causality(baton, "v2").summary.endswith("1 of 2 recordings cut and decoded again (1 gone or changed)")
    baton("freeze", "v2")
    monkeypatch.setattr(cut_recording, "DECODER_VERSION", "next")
    assert causality(baton, "v3").summary.endswith("(2 decoded by an earlier Baton)")
