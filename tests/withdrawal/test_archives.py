"""An archive in the inbox loses the withdrawn person's files, and nobody else's."""

import shutil
import zipfile
from pathlib import Path

import pytest

from baton_assets.corpus.intake import register
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.recordings.discovery import find
from baton_assets.withdrawal.archives import erase_members
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.receipt import receipt
from baton_assets.withdrawal.scope import find_scope
from tests.drives import device, drive, route_name, write_bundle, write_unnamed
from tests.homes import Cli, contents


@pytest.fixture
def home(tmp_path):
    return Cli.new(tmp_path / "home").home


def withdraw(home, who):
    scope = find_scope(home, find_named(home, who))
    begin_withdrawal(home, scope.devices, scope.route_ids, scope.drives)
    finish_withdrawals(home)
    return receipt(scope)


def packed(folder, archive, kind, others):
    for name in others:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"the bytes of {name}")
    return Path(shutil.make_archive(archive, kind, folder))


def unpacked(archive, folder):
    shutil.unpack_archive(archive, folder)
    return contents(folder)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_files_that_baton_does_not_know_stay_unless_they_are_filed_as_theirs(home, tmp_path, kind):
    bundle = write_bundle(tmp_path / "in", device(0), route_name(0), drive(0, seconds=5))
    theirs = [bundle / "photo.jpg", f"{device(0)}.txt", f"__MACOSX/._{device(0)}.txt", ".DS_Store"]
    others = ["bob/drive.xyz", f"{device(1)}/notes.txt"]
    archive = packed(tmp_path / "in", home.inbox / "delivery", kind, [*theirs, *others])

    assert str(archive) in withdraw(home, device(0))

    assert unpacked(archive, tmp_path / "left") == {name: contents(tmp_path / "in")[name] for name in others}
    write_bundle(home.inbox, device(1), route_name(1), drive(1, seconds=5))
    withdraw(home, device(1))
    assert list(unpacked(archive, tmp_path / "left later")) == ["bob/drive.xyz"]


@pytest.mark.parametrize("others", [[], ["bob/drive.xyz"]])
def test_a_route_at_the_top_of_an_archive_takes_the_files_beside_it(home, tmp_path, others):
    (home.inbox / "ann").mkdir()
    archive = packed(write_unnamed(tmp_path / "in", 0, 5), home.inbox / "ann/trip", "zip", ["photo.jpg", *others])
    register(home, find(home.inbox), contributor="ann")
    assert (str(archive) in withdraw(home, "ann")) == bool(others)
    assert list(unpacked(archive, tmp_path / "left") if others else home.inbox.iterdir()) == others


def test_an_archive_behind_a_link_is_left_whole_and_is_on_the_receipt(home, tmp_path):
    write_bundle(tmp_path / "in", device(0), route_name(0), drive(0, seconds=5))
    archive = packed(tmp_path / "in", tmp_path / "outside", "zip", [])
    (home.inbox / "linked.zip").symlink_to(archive)
    assert str(archive) in withdraw(home, device(0))
    assert not any(home.inbox.iterdir()) and unpacked(archive, tmp_path / "left") == contents(tmp_path / "in")


def test_a_member_that_python_cannot_unpack_is_kept_byte_for_byte(tmp_path):
    def write(archive, *names):
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
            for name in names:
                file.writestr(zipfile.ZipInfo(name), name * 100, zipfile.ZIP_DEFLATED)
                file.filelist[-1].compress_type = 9  # Deflate64, as Windows packs large files.
        return archive

    erase_members(archive := write(tmp_path / "a.zip", "ann", "böb", "ann 2", "cy"), {"ann", "ann 2"})
    assert archive.read_bytes() == write(tmp_path / "b.zip", "böb", "cy").read_bytes()
