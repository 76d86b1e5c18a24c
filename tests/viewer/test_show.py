import socket
import threading
from http.client import HTTPConnection
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest
from PIL import Image

from baton_assets.corpus.cameras import camera_segments
from baton_assets.home.old_views import move_views_out_of_versions
from baton_assets.video.sampling import Segment, frames_between
from baton_assets.viewer.picture import stills
from baton_assets.viewer.places import in_folder, in_home
from baton_assets.viewer.scene import focus_on, scene_of
from baton_models import Benchmark
from baton_models.runs import RunSpec, scored_seeds
from baton_models.store.folder import VersionFolder
from tests.drives import device, drive, route_name
from tests.homes import Cli, files_holding
from tests.version_folders import build_version
from tests.video.marked import is_cabin, shown_time, write_videos

pytestmark = pytest.mark.slow

LR = RunSpec(model="lr", task="takeover", quick=True)


def scene(folder, what, event=None, at_s=None):
    place = in_folder(VersionFolder(folder), what)
    return scene_of(place, focus_on(place, what, event, at_s))


def recorded(file):
    """Each entity's rows, with `time_s` in seconds."""
    from rerun.chunk import RrdReader

    found = {}
    for chunk in RrdReader(file).stream():
        if not chunk.is_static:
            batch = chunk.to_record_batch()
            rows = pl.DataFrame({name: batch[name].to_pylist() for name in batch.schema.names if ":" in name})
            found.setdefault(chunk.entity_path, []).append(
                rows.with_columns(time_s=batch["time_s"].cast("int64").to_numpy() / 1e9)
            )
    return {path: pl.concat(parts).sort("time_s") for path, parts in found.items()}


def test_a_windows_scene_holds_its_input_and_its_stored_score(trained):
    bench = Benchmark(trained)
    window = scored_seeds(trained, LR, "continuous")[0].filter(part="test", label=1)[3]
    shown, end_s = scene(trained, window["window_id"][0]), window["end_s"][0]
    assert shown.focus.window == (end_s - 5, end_s)
    assert shown.focus.title.endswith("(takeover, 3 s, continuous): positive")
    inside = shown.signals.filter(pl.col("time_s").is_between(end_s - 5 - 1e-6, end_s - 1e-6))
    assert np.array_equal(inside["vEgo"], bench.signals(window)[0, :, 0])
    runs = shown.scores["takeover within 3 s · cross_driver test · inputs leak_safe · continuous"]
    assert runs["lr (quick)"].filter(end_s=end_s)["score"].item() == pytest.approx(window["score"][0])
    assert window["event_s"][0] in shown.events["time_s"]
    assert not scene(trained, bench.windows("takeover", "train")["route_id"][0]).scores


def test_no_line_crosses_a_gap(tmp_path):
    def gapped(number):
        return {name: rows.remove(pl.col("time_s").is_between(20, 30)) for name, rows in drive(number, 60).items()}

    signals = scene(build_version(tmp_path / "v1", 1, 1, gapped), "r0").signals
    assert signals.filter(pl.col("time_s").is_between(19.91, 30))["vEgo"].to_list() == [None]


def test_frames_are_on_the_routes_clock(tmp_path):
    write_videos(tmp_path)
    opened = lambda: (tmp_path / "qcamera.mp4").open("rb")  # noqa: E731
    for offset_s, logged_s in ((0, None), (60, {index: 60 + index / 10 for index in range(400)})):
        frames = list(frames_between([Segment(opened, logged_s)], offset_s + 21.25, offset_s + 23.25))
        assert [time_s - offset_s for time_s, _ in frames] == pytest.approx(np.arange(213, 233) / 10)
        for time_s, frame in frames:
            assert shown_time(frame.to_ndarray(format="rgb24")) == pytest.approx(time_s - offset_s, abs=0.5)


def test_a_picture_has_video_only_in_the_home_and_goes_with_a_withdrawal(filmed, tmp_path):
    (route_id,), copy = filmed.route_ids(device(0)), tmp_path / "copy.png"
    assert route_id in filmed("show", "v1").out
    kept = Path(filmed("show", route_name(0), "--event", 2).out.strip())
    assert kept == filmed.path / f"routes/{route_id}/shown/v1/{route_id}-event-2.png"
    assert not list(filmed.home.versions.rglob("*.png"))
    filmed("show", "v1", route_id[:8], "--event", 2, "--out", copy)
    assert Image.open(copy).height < Image.open(kept).height
    place = in_home(filmed.home, route_id)
    for time_s, pixels in stills(camera_segments(place.route, "road"), focus_on(place, route_id, None, 20)):
        assert shown_time(pixels) == pytest.approx(time_s, abs=0.5)
    assert str(copy) not in filmed("withdraw", device(1)).out
    assert str(copy) in filmed("withdraw", device(0), "--yes").out
    assert not list(filmed.path.rglob("*.png"))


def test_the_views_that_format_1_left_in_a_version_move_to_their_routes(filmed):
    (route_id,), shelf = filmed.route_ids(device(0)), filmed.path / "versions/v1/runs/shown"
    shelf.mkdir(parents=True)
    kept = [f"{route_id}-at-2.5.rrd", f"{route_id}.png"]
    for name in (*kept, f".{route_id}.png.partial", "r0123456789abcdef.png"):
        (shelf / name).write_text("unblurred")
    move_views_out_of_versions(filmed.path)
    assert sorted(files_holding(filmed.path, "unblurred")) == [
        filmed.home.route(route_id) / "shown/v1" / n for n in kept
    ]


def test_a_rejected_route_is_shown_from_its_own_folder(filmed, tmp_path):
    (route_id,) = filmed.route_ids(device(3))
    assert filmed("show", route_id).out.strip() == str(filmed.path / f"routes/{route_id}/shown/{route_id}.png")
    assert "in no version" in filmed("show", route_id, "--out", tmp_path / "a.png", code=2).err
    assert "v1 has no route" in filmed("show", "v1", route_id, code=2).err
    assert not files_holding(filmed.path / "versions", route_id)


def test_a_route_whose_video_is_gone_is_still_shown(filmed, monkeypatch):
    monkeypatch.setattr("baton_assets.corpus.cameras.as_it_is_now", lambda _: None)
    assert "shown without road video" in filmed("show", route_name(0), "--at", 5).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["r"], "fits 20 routes"),
        (["--event", 1], "need a route"),
        (["nobody"], "has no route or window nobody"),
        (["r000000000000001", "--event", 99], "has no event 99"),
        (["r000000000000001", "--event", 0], "has no event 0"),
        (["r000000000000001", "--at", "nan"], "outside that"),
        (["r000000000000001", "--at", 5, "--event", 1], "give one of them"),
        (["r000000000000001-T3s-1"], "has no window"),
        (["r000000000000001", "--out", "a.jpg"], ".png or .rrd"),
    ],
)
def test_a_wrong_call_says_why(trained, tmp_path, arguments, message):
    assert message in Cli(tmp_path / "none")("show", trained, *arguments, code=2).err


def test_a_recording_has_video_signals_and_states_in_step(filmed, tmp_path):
    pytest.importorskip("rerun")
    (route_id,) = filmed.route_ids(device(1))
    found = recorded(filmed("show", route_id, "--at", 20, "--rerun", "--no-serve").out.strip())
    for camera in ("road", "cabin"):
        rows, codec = found[f"/video/{camera}"], av.CodecContext.create("h264", "r")
        assert rows["time_s"].to_list() == pytest.approx(np.arange(100, 300) / 10)
        for time_s, (sample,) in rows.select("time_s", "VideoStream:sample").rows():
            pixels = codec.decode(av.Packet(bytes(sample)))[0].to_ndarray(format="rgb24")
            assert is_cabin(pixels) if camera == "cabin" else shown_time(pixels) == pytest.approx(time_s, abs=1)
    source = drive(1, seconds=40, episode_s=(8, 12))["vehicle_dynamics"]
    speed = found["/signals/vehicle_dynamics/vEgo"].gather_every(5)
    assert speed["Scalars:scalars"].list.first().to_list() == pytest.approx(source["vEgo"][100:301].to_list())
    events = filmed.sql(f"SELECT time_s FROM events WHERE route_id = '{route_id}' AND time_s BETWEEN 10 AND 30")
    for path, first in (("/events", 0), ("/states/cruise", 1)):
        assert found[path]["time_s"][first:].to_list() == pytest.approx(sorted(time_s for (time_s,) in events))

    filmed("show", route_id, "--at", 20, "--out", tmp_path / "copy.rrd")
    assert set(found) - set(recorded(tmp_path / "copy.rrd")) == {"/video/road", "/video/cabin"}


def test_a_recording_has_the_stored_scores(trained, tmp_path):
    pytest.importorskip("rerun")
    scored = scored_seeds(trained, LR, "continuous")[0].filter(part="test")
    own = scored.filter(route_id=scored["route_id"][0])
    Cli(tmp_path / "none")("show", trained, own["route_id"][0], "--out", tmp_path / "a.rrd")
    rows = recorded(tmp_path / "a.rrd")["/scores/0/0"].select("time_s", pl.col("Scalars:scalars").list.first())
    assert rows.drop_nans().to_numpy() == pytest.approx(own.select("end_s", "score").to_numpy())


def test_a_recording_marks_each_event_and_a_run_keeps_its_colour(trained, tmp_path):
    pytest.importorskip("rerun")
    from baton_assets.viewer.recording import _run_colour, write_recording

    shown = scene(trained, Benchmark(trained).windows("takeover", "test")["route_id"][0])
    write_recording(shown, {}, tmp_path / "a.rrd")
    found = recorded(tmp_path / "a.rrd")
    for kind in ("handover", "takeover"):
        at_s = shown.events.filter(kind=kind)["time_s"].to_list()
        assert at_s and found[f"/marks/{kind}"]["time_s"][::3].to_list() == pytest.approx(at_s)
    assert ["score of lr (quick)"] in found["/key"]["TextLog:text"].to_list()
    unscored = scene(trained, Benchmark(trained).windows("takeover", "train")["route_id"][0])
    assert len({_run_colour(one, name) for one in (shown, unscored) for name in shown.runs}) == len(shown.runs) == 2


def test_the_viewer_is_on_loopback_and_may_reach_nothing_else(tmp_path):
    pytest.importorskip("rerun")
    from baton_assets.viewer.server import viewer_server
    from baton_models.support.errors import BatonError

    def get(path, **headers):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers=headers)
        return connection.getresponse()

    file = tmp_path / "a.rrd"
    file.write_bytes(b"a recording")
    while True:
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            with pytest.raises(BatonError, match="can't be used"):
                viewer_server(file, port)
        try:
            server = viewer_server(file, port)
            break
        except BatonError:
            continue
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        assert server.server_address[0] == "127.0.0.1"
        address = get("/").getheader("Location")
        assert "analytics=off" in address
        assert get(address).getheader("Content-Security-Policy").startswith("default-src 'self'")
        assert b"re_viewer" in get(address).read()
        assert get("/recording.rrd").read() == b"a recording"
        assert get("/recording.rrd", Host=f"elsewhere.invalid:{port}").status == 403
        file.unlink()
        assert get("/recording.rrd").status == 410
    finally:
        server.shutdown()
        server.server_close()
