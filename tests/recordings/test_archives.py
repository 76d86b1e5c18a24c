import bz2
import io
import os
import tarfile
import tracemalloc
import zipfile

import pytest
import zstandard

from baton_assets.recordings import limits
from baton_assets.recordings.discovery import find
from baton_assets.recordings.merging import merge
from baton_assets.recordings.source import SIMULATED_MARKER, RecordingError
from baton_assets.recordings.storage import open_file
from tests.recordings.logs import DEVICE, ROUTE, decode_source, decoded, segment, write

VIDEO = bytes(range(256)) * 99
MEMBERS = {f"{ROUTE}--{number}/rlog.zst": zstandard.compress(b"".join(segment(number))) for number in (1, 0)}
MEMBERS[f"{ROUTE}--0/qcamera.ts"] = VIDEO


def archive(path, members=MEMBERS):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, data in members.items():
                packed.writestr(name, data)
        return path
    mode = {".gz": "w:gz", ".tgz": "w:gz", ".bz2": "w:bz2", ".xz": "w:xz"}.get(path.suffix, "w")
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as packed:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            packed.addfile(info, io.BytesIO(data))
    return write(path, buffer.getvalue())


def failure(path):
    (source,) = (source for source in find(path) if source.fault)
    with pytest.raises(RecordingError) as error:
        decode_source(source, path.parent)
    assert path.name in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tgz", "a.tar.bz2", "a.tar.xz", "a.tar.zst"])
def test_an_archive_gives_what_its_folder_gives(tmp_path, name):
    for member, data in MEMBERS.items():
        path = tmp_path / "folder" / member
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (source,), plain = find(archive(tmp_path / name)), decoded(tmp_path / "folder")
    result = decode_source(source, tmp_path, threads=2)
    assert (source.device_id, source.name, result.facts, result.files) == (DEVICE, ROUTE, plain.facts, plain.files)
    with open_file(source.files[0]) as video:
        assert video.seek(0, os.SEEK_END) == len(VIDEO)
        video.seek(300)
        assert video.read() == VIDEO[300:]


def test_an_archives_name_can_name_its_route_and_a_marker_counts(tmp_path):
    path = archive(tmp_path / f"{'fe' * 8}_{ROUTE}.zip", {"4\\qlog": b"".join(segment(4)), SIMULATED_MARKER: b""})
    (source,) = find(path)
    assert (source.device_id, source.name, source.files[0].segment, source.simulated) == (DEVICE, ROUTE, 4, True)


@pytest.mark.parametrize("suffix", [".zip", ".tar"])
@pytest.mark.parametrize("name", ["../x--0/rlog", "/x--0/rlog", "a\\..\\..\\rlog", "C:\\rlog"])
def test_a_path_that_escapes_refuses_the_archive(tmp_path, name, suffix):
    path = archive(tmp_path / f"a{suffix}", {**MEMBERS, name: b""})
    assert len(find(path)) == 1
    assert "leads out of it" in failure(path)


def test_links_in_a_tar_are_not_followed(tmp_path):
    outside = write(tmp_path / "elsewhere" / "rlog", segment(0))
    with tarfile.open(tmp_path / "a.tar", "w") as packed:
        link = tarfile.TarInfo(f"{ROUTE}--0/rlog")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        packed.addfile(link)
    assert find(tmp_path / "a.tar") == []


def test_a_bomb_is_refused_by_its_header(tmp_path):
    info = tarfile.TarInfo("x--0/rlog")
    info.size = 4 * limits.GIB
    zeros = zstandard.compress(bytes(limits.MIB)) * 4096
    (tmp_path / "a.tar.zst").write_bytes(zstandard.compress(info.tobuf()) + zeros)
    assert "more than the limit of 200 times its size" in failure(tmp_path / "a.tar.zst")
    info.type = tarfile.GNUTYPE_LONGNAME
    (tmp_path / "b.tar.zst").write_bytes(zstandard.compress(info.tobuf()) + zeros)
    assert "extended header is over 1 MiB" in failure(tmp_path / "b.tar.zst")


def test_nesting_and_member_limits(tmp_path, monkeypatch):
    nested = archive(tmp_path / "outer.zip", {"inner.zip": archive(tmp_path / "inner.zip").read_bytes(), **MEMBERS})
    assert "an archive in an archive" in failure(nested)
    assert decode_source(find(nested)[1], tmp_path).vehicle.height == 120
    assert "nest deeper" in failure(archive(tmp_path / "deep.zip", {"a/" * 70 + "rlog": b""}))
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 2)
    assert "limit of 2 members" in failure(archive(tmp_path / "many.zip"))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz", "a.tar.zst"])
def test_an_archive_that_is_cut_off_is_a_failed_route(tmp_path, name):
    data = archive(tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3])
    assert "damaged or cut off" in failure(tmp_path / name)


def test_a_cut_tar_keeps_its_whole_members_and_grows_when_complete(tmp_path):
    data = archive(path := tmp_path / "a.tar").read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3])
    _, early = find(path)
    assert [file.role for file in early.files] == ["rlog", "rlog"]
    assert decode_source(early, tmp_path).vehicle.height == 120
    path.write_bytes(data)
    assert merge(early, late := find(path)[0]) == late


def test_a_member_with_a_password_names_the_cause(tmp_path):
    data = bytearray(archive(tmp_path / "a.zip", {f"{ROUTE}--0/rlog": b"x"}).read_bytes())
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(RecordingError, match=r"a\.zip, member .*/rlog: can't be read .*password"):
        decoded(write(tmp_path / "a.zip", bytes(data)))
    write(tmp_path / f"{ROUTE}--1" / "rlog", segment(1))
    assert decoded(tmp_path).facts.notes == ("segment 0: its rlog can't be read",)


def test_a_tar_whose_first_name_starts_like_a_zip(tmp_path):
    path = archive(tmp_path / "a.tar", {f"PKW/{name}": data for name, data in MEMBERS.items()})
    assert decoded(path).vehicle.height == 120


def test_a_bad_header_or_a_sparse_member_is_not_passed_over_in_silence(tmp_path):
    data = archive(tmp_path / "a.tar").read_bytes()
    assert "header is missing or can't be read" in failure(
        write(tmp_path / "a.tar", data.replace(b"qcamera", b"Qcamera"))
    )
    sparse = tarfile.TarInfo(f"{ROUTE}--2/rlog")
    sparse.type = tarfile.GNUTYPE_SPARSE
    assert "sparse file" in failure(path := write(tmp_path / "b.tar", sparse.tobuf(tarfile.GNU_FORMAT) + data))
    assert decode_source(find(path)[1], tmp_path).vehicle.height == 120


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zips_of_other_methods(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as packed:
        packed.writestr(f"{ROUTE}--0/rlog", b"".join(segment(0)))
    assert decoded(tmp_path / "a.zip").vehicle.height == 60


def test_a_zip_member_that_understates_its_size_is_not_unpacked_whole(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr(f"{DEVICE}_{ROUTE}--0/rlog", bz2.compress(bytes(32 * limits.MIB), 1))
        packed.infolist()[0].compress_type = zipfile.ZIP_BZIP2
    (source,) = find(tmp_path / "a.zip")
    tracemalloc.start()
    try:
        with pytest.raises(RecordingError, match="more than its stated size"), open_file(source.files[0]) as member:
            member.read()
        assert tracemalloc.get_traced_memory()[1] < 32 * limits.MIB
    finally:
        tracemalloc.stop()
