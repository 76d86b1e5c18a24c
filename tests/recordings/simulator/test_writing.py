import shutil
from dataclasses import replace

import numpy as np
import pytest

from baton_assets.cli import main
from baton_assets.recordings.simulator import (
    Fleet,
    feature_files,
    plan_fleet,
    route_folder,
    source_name,
    write_fleet,
    writing,
)
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_models.support.errors import UsageError
from baton_models.support.files import sha256

EVERYTHING = Fleet(routes=4, hours=0.05, drivers=2, vehicle_hz=20, raw_logs=2, videos=1, faults=True, features=True)
PLAIN = Fleet(routes=3, hours=0.04, drivers=2)


def contents(folder):
    return {path.relative_to(folder): sha256(path) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(EVERYTHING, folder)
    return folder


@pytest.mark.slow
def test_the_bytes_depend_on_neither_order_nor_workers(whole, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_WORKERS", 1)
    write_fleet(EVERYTHING, tmp_path, only=[8, 3])
    assert [k for k, route in enumerate(plan_fleet(EVERYTHING)) if route_folder(route, tmp_path).exists()] == [3, 8]
    write_fleet(EVERYTHING, tmp_path)
    assert contents(tmp_path) == contents(whole)


def test_another_seed_shares_no_file(tmp_path):
    for seed in (1, 2):
        write_fleet(replace(PLAIN, seed=seed), tmp_path / str(seed))
    first, second = ({digest for path, digest in contents(tmp_path / seed).items() if path.suffix} for seed in "12")
    assert first and not first & second


def test_only_what_is_lacking_is_written(tmp_path):
    write_fleet(PLAIN, tmp_path)
    expected = contents(tmp_path)
    shutil.rmtree(route_folder(plan_fleet(PLAIN)[1], tmp_path))
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.csv")}
    write_fleet(PLAIN, tmp_path)
    assert contents(tmp_path) == expected
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.slow
def test_a_stopped_run_leaves_no_half_route(whole, tmp_path, monkeypatch):
    def disk_full(drive, folder):
        raise OSError("no space left")

    filmed = next(k for k, route in enumerate(plan_fleet(EVERYTHING)) if route.video)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(writing, "write_videos", disk_full)
        write_fleet(EVERYTHING, tmp_path, only=[filmed])
    assert not route_folder(plan_fleet(EVERYTHING)[filmed], tmp_path).exists()
    write_fleet(EVERYTHING, tmp_path)
    assert contents(tmp_path) == contents(whole)


def test_the_marker_never_lands_beside_other_files(tmp_path):
    (tmp_path / "qlog.zst").write_bytes(b"a real drive")
    for target in (tmp_path, tmp_path / "qlog.zst"):
        with pytest.raises(UsageError, match="not an empty folder"):
            write_fleet(PLAIN, target)
    assert [path.name for path in tmp_path.iterdir()] == ["qlog.zst"]


def test_two_fleets_are_never_mixed(whole):
    with pytest.raises(UsageError, match="other settings"):
        write_fleet(replace(EVERYTHING, hours=0.06), whole)


@pytest.mark.parametrize("place", [-1, 3])
def test_a_route_outside_the_plan_is_refused(tmp_path, place):
    with pytest.raises(UsageError, match="routes 0 to 2"):
        write_fleet(PLAIN, tmp_path, only=[place])


def test_every_route_has_its_three_feature_files(whole):
    files = {file[:3]: np.load(file.path) for file in feature_files(whole)}
    assert len(files) == 3 * len(plan_fleet(EVERYTHING))
    for route in plan_fleet(EVERYTHING):
        for camera in ("road", "cabin"):
            video = files[route.driver.device, source_name(route), f"video_{camera}"]
            np.testing.assert_array_equal(video["timestamps"], np.arange(2, route.duration_s + 0.01, 0.5))
            assert (video["features"].shape, video["features"].dtype) == ((len(video["timestamps"]), 32), np.float16)
        pose = files[route.driver.device, source_name(route), "pose"]
        assert pose["keypoints"].shape == (len(pose["timestamps"]), 17, 3)
        np.testing.assert_allclose(np.diff(pose["timestamps"]), 0.1)


def run(*arguments):
    with pytest.raises(SystemExit) as exit:
        main(["simulate", *map(str, arguments)])
    return exit.value.code


def test_the_command_writes_part_of_a_fleet_and_then_the_rest(tmp_path, capsys):
    options = (tmp_path / "fleet [1]", "--routes", 4, "--hours", 0.1, "--plain")
    assert run(*options, "--first", 1) == 0
    assert len(list(tmp_path.rglob("vehicle_dynamics.csv"))) == 1
    assert run(*options) == 0
    assert len(list(tmp_path.rglob("vehicle_dynamics.csv"))) == 4
    assert "4 simulated routes (0.1 h, 3 contributors)" in capsys.readouterr().out
    assert (tmp_path / "fleet [1]" / SIMULATED_MARKER).is_file()


@pytest.mark.parametrize(("option", "value"), [("drivers", 500), ("routes", 0), ("routes", -4), ("hours", 0)])
def test_the_command_names_a_wrong_option_and_writes_nothing(tmp_path, capsys, option, value):
    assert run(tmp_path / "fleet", f"--{option}", value) == 2
    assert f"{option} must be between" in capsys.readouterr().err
    assert not (tmp_path / "fleet").exists()
