"""What entering recordings in the ledger does, and leaves undone."""

import errno
import os

import pytest

from baton_assets.corpus.intake import register
from baton_assets.home import sources
from baton_assets.home.routes import add_marks, all_routes, same_drives
from baton_assets.recordings.discovery import find
from tests.drives import write_fleet, write_unnamed
from tests.homes import Cli


@pytest.fixture
def home(tmp_path):
    return Cli.new(tmp_path / "home").home


def test_a_folder_that_can_be_listed_again_is_no_longer_a_failed_route(home, tmp_path, monkeypatch):
    write_fleet(tmp_path / "in/closed", [0], [0], seconds=5)

    def listdir(path, real=os.listdir):
        if path.endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "listdir", listdir)
        found = find(tmp_path / "in")
    register(home, found)
    assert [route.status for route in all_routes(home)] == ["failed"]
    register(home, find(tmp_path / "in"))
    assert [route.status for route in all_routes(home)] == ["held"]


def test_unchanged_routes_are_not_stored_again_and_still_get_their_consent(home, tmp_path, monkeypatch):
    write_fleet(tmp_path / "in", [0], [0, 1], seconds=5)
    write_unnamed(tmp_path / "in/driver_1/route_1", 9, 5)
    first = register(home, find(tmp_path / "in"))
    monkeypatch.delattr(sources, "store")
    assert register(home, find(tmp_path / "in"), "a form") == first
    assert [route.consented for route in all_routes(home)] == [True] * 3


def test_routes_are_one_drive_through_any_chain_of_shared_marks(home, tmp_path):
    route_ids = register(home, find(write_fleet(tmp_path / "in", [0], range(6), seconds=5))).route_ids
    for route_id, marks in zip(route_ids, ("a", "ab", "bc", "c", "x", "x"), strict=True):
        add_marks(home, route_id, marks)
    assert same_drives(home, route_ids[:1]) == [set(route_ids[:4])]
