"""The Dagster history of a home that Baton 0.2.0 made."""

import pytest

from baton_assets.defs.launch import open_instance
from tests.defs.seeing import checks, shown, stale, tick
from tests.homes import Cli, unpack_stored

pytestmark = pytest.mark.slow


def test_it_is_kept_and_the_daemon_brings_it_up_to_date(tmp_path):
    unpack_stored(1, tmp_path)
    old = Cli(tmp_path / "home")
    old("status")
    with open_instance(old.home) as instance:
        runs = set(instance.get_run_ids())
    scores = shown(old, "metrics", "v1")
    assert runs and scores["dagster/row_count"] > 0

    assert tick(old, "withdrawal_requests") == ["settle"]
    assert len(checks(old, "route_manifest", "route_state")) >= shown(old, "corpus")["accepted"] > 0
    assert tick(old, "rebuild_after_withdrawal") == ["freeze", "freeze"]
    assert tick(old, "rebuild_after_withdrawal") == "Nothing is to be rebuilt now."
    assert shown(old, "metrics", "v1") == scores and not {"version_manifest", "audit", "benchmark"} & set(stale(old))
    with open_instance(old.home) as instance:
        assert runs < set(instance.get_run_ids())
