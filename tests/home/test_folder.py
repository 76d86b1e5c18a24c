import os
import stat

import pytest

from baton_assets.home.folder import Home
from baton_assets.home.ledger import FORMAT
from tests.homes import Cli, contents

READERS = [("status",), ("sql", "SELECT count(*) FROM routes"), ("releases",), ("consent", "list")]


@pytest.mark.parametrize("command", READERS)
def test_a_command_that_reads_makes_no_home(tmp_path, command):
    assert "no home at" in Cli(tmp_path / "mistyped")(*command, code=2).err
    (tmp_path / "version.json").write_text("{}")
    assert "not a home" in Cli(tmp_path)(*command, code=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["version.json"]


@pytest.mark.slow
def test_a_command_that_reads_changes_no_file(frozen):
    (frozen.path / "withdrawals/request.txt").write_text("nobody")
    before = contents(frozen.path, skip=())
    for command in (*READERS, ("consent", "show", frozen.one("SELECT min(route_id) FROM routes"))):
        frozen(*command)
    assert contents(frozen.path, skip=()) == before


def test_a_home_in_a_folder_that_existed_is_its_owners_alone(tmp_path):
    tmp_path.chmod(0o755)
    before = os.umask(0o022)
    try:
        Home.open(tmp_path).pseudonym("c", "someone")
    finally:
        os.umask(before)
    assert {path.name for path in tmp_path.iterdir() if stat.S_IMODE(path.stat().st_mode) & 0o077} == set()


def test_a_ledger_from_a_later_baton_is_refused(tmp_path):
    Home.open(tmp_path).ledger.rows(f"PRAGMA user_version = {FORMAT + 1}")
    assert "upgrade it" in Cli(tmp_path)("status", code=1).err


def test_a_transaction_happens_whole_or_not_at_all(tmp_path):
    home = Home.open(tmp_path)
    with pytest.raises(ZeroDivisionError), home.ledger.transaction():
        home.claim_kind(True, "a drive")
        assert home.simulated
        raise ZeroDivisionError
    assert not home.simulated
