"""`baton zero-shot`. Each frame spells its number, from CABIN up in the cabin, so a server can tell what it got."""

import itertools
import json
import os
import shutil
import sys
from dataclasses import replace

import polars as pl
import pytest
from sklearn.metrics import average_precision_score

pytest.importorskip("openai")
pytest.importorskip("PIL")

from baton_assets.home.withdrawals import Withdrawn
from baton_assets.zero_shot import asking, run
from baton_assets.zero_shot.answers import Answer, Model, NoAnswer
from baton_assets.zero_shot.endpoint import endpoint_model
from baton_assets.zero_shot.request import Request
from baton_models import Benchmark
from baton_models.support.errors import BatonError
from tests.drives import device, drive, route_name, write_bundle
from tests.homes import Cli, files_holding, withdraw_routes
from tests.video.videos import numbered, read_number, write_video
from tests.zero_shot.server import endpoint, fails, pictures_of, says, text_of

pytestmark = pytest.mark.slow

SECONDS, CABIN, KEY = 100, 2048, "sk-planted-secret"


@pytest.fixture(scope="module")
def filmed(_blank_home, tmp_path_factory):
    root = tmp_path_factory.mktemp("filmed")
    for name, first in (("qcamera", 0), ("dcamera", CABIN)):
        write_video(root / f"{name}.mp4", numbered(range(first, first + 20 * SECONDS)))
    for number in range(3):
        bundle = write_bundle(root / "fleet", device(number), route_name(0), drive(number, SECONDS, episode_s=(20, 25)))
        for video in root.glob("*.mp4"):
            shutil.copy(video, bundle)
    cli = Cli(shutil.copytree(_blank_home, root / "home"))
    cli("ingest", root / "fleet", "--consent", "a form")
    cli("freeze", "v1")
    return cli.path


@pytest.fixture
def cli(filmed, tmp_path, monkeypatch):
    monkeypatch.setenv("BATON_API_KEY", KEY)
    return Cli(shutil.copytree(filmed, tmp_path / "home"))


def command(server, *more):
    return "zero-shot", "v1", "--model", "some/model", "--endpoint", server.url, "--allow", "road", *more


def numbers(body):
    return [read_number(picture) for picture in pictures_of(body)]


def stored(cli, kind, row):
    (file,) = cli.path.glob(f"versions/v1/runs/zero_shot/*/{kind}/{row}.parquet")
    return pl.read_parquet(file)


def test_all_four_inputs_are_asked_scored_and_withdrawn(cli):
    def reply(body):
        return says("Cruising" if "Cruising" in text_of(body) else f"{numbers(body)[0] % 97 / 100}")

    with endpoint(reply) as server:
        out = cli(*command(server, "--allow", "cabin", "--limit", "6")).out
    bench = Benchmark(cli.home.versions / "v1")
    drawn = stored(cli, "predictions", "takeover-road-first6").join(bench.windows("takeover"), on="window_id")
    assert len(drawn) == len(stored(cli, "predictions", "takeover-full-first6")) >= 3
    expected = average_precision_score(drawn["label"], [round(20 * (s - 4.5)) % 97 for s in drawn["end_s"]])
    assert stored(cli, "scores", "takeover-road-first6").filter(metric="auprc")["value"][0] == pytest.approx(expected)
    assert f"{expected:.3f}" in out and out.count("full†") == 1 and "first 6" in out and "*" not in out

    window = drawn[:1]
    road = [round(20 * (window["end_s"][0] - before_s)) for before_s in (4.5, 2.5, 0.5)]
    cabin = [CABIN + frame for frame in road]
    asked = [body for body in server.bodies if "take back" in text_of(body) and numbers(body)[0] % CABIN == road[0]]
    assert sorted(map(numbers, asked)) == sorted([road, cabin, road + cabin, road + cabin])
    (full,) = [text_of(body) for body in asked if "km/h" in text_of(body)]
    assert f"At 5.0 s: speed {3.6 * bench.statistics(window)['vEgo_last'][0]:.0f} km/h" in full
    assert {body["temperature"] for body in server.bodies} == {0}
    assert drawn["route_id"][0] not in json.dumps(server.bodies)

    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert not files_holding(cli.path, KEY, server.url)
    cli("withdraw", drawn["contributor_id"][0], "--yes")
    assert not (bench.folder.runs / "zero_shot").exists()


def test_a_stopped_run_resumes_and_sends_no_cabin_frame(cli):
    replies = itertools.chain([says("Cruising")] * 3, itertools.repeat(fails(401, f"Incorrect key {KEY}")))
    with endpoint(lambda _: next(replies)) as server:
        stopped = cli(*command(server, "--task", "action", "--format", "json"), code=1)
        assert "401" in stopped.err and KEY not in stopped.err and not files_holding(cli.path, KEY, "Incorrect key")
        before, server.reply = len(server.bodies), lambda _: says("Cruising")
        rows = json.loads(cli(*command(server, "--task", "action", "--format", "json")).out)
        assert {row["inputs"] for row in rows} == {"road"} and rows[0]["parsed"] == rows[0]["drawn"] > 5
        assert len(server.bodies) - before == rows[0]["drawn"] - 3
        server.reply = lambda _: fails(401)
        assert json.loads(cli(*command(server, "--task", "action", "--format", "json")).out) == rows
        assert "--allow cabin" in cli(*command(server, "--inputs", "both"), code=2).err
    assert max(max(numbers(body)) for body in server.bodies) < CABIN


def test_refusals_and_errors_are_counted_and_never_scored(cli):
    refusals = [says("I'm sorry.\nStopped"), says(None, refusal="Stopped"), says("Stopped", "length")]
    replies = itertools.chain(
        refusals, [fails(400, code="content_filter"), fails(400)], itertools.repeat(says("Turning"))
    )
    with endpoint(lambda _: next(replies)) as server:
        result = cli(*command(server, "--task", "action", "--limit", "8"), code=1)
    scores = stored(cli, "scores", "action-road-first8")
    assert scores.select("parsed", "unparsed", "unanswered").row(0) == (3, 4, 1)
    assert scores.filter(pl.col("metric").str.ends_with("_as_Stopped"))["value"].sum() == 0
    assert "road*‡" in result.out and "answered 400" in result.err


def with_model(monkeypatch, ask):
    monkeypatch.setattr(run, "open_model", lambda _: Model("stand-in", "stand-in", ask))


def test_a_model_that_always_refuses_has_no_score(cli, monkeypatch):
    with_model(monkeypatch, lambda _: Answer(text="I cannot help with that."))
    scores = run.run_zero_shot(cli.home, "v1", Request("m", named_inputs=("road",), limit=3)).scores
    assert scores["starred"].all() and scores["parsed"].sum() == 0
    assert scores.filter(pl.col("metric").is_in(["auprc", "auroc", "macro_f1", "accuracy"]))["value"].count() == 0


def test_a_dead_endpoint_stops_the_run_early(cli, monkeypatch):
    asked = []

    def ask(message):
        asked.append(message)
        raise NoAnswer("down")

    with_model(monkeypatch, ask)
    scores = run.run_zero_shot(cli.home, "v1", Request("m", ("action",))).scores
    assert len(asked) == 5 and (scores["unanswered"] == scores["drawn"]).all()


def test_a_withdrawal_during_a_run_ends_it_and_leaves_nothing(cli, monkeypatch):
    bench, asked = Benchmark(cli.home.versions / "v1"), []

    def ask(message):
        asked.append(message)
        if len(asked) == 2:
            withdraw_routes(cli.home, [bench.windows("action")["route_id"][0]])
        return Answer(text="Cruising")

    with_model(monkeypatch, ask)
    with pytest.raises(Withdrawn):
        run.run_zero_shot(cli.home, "v1", Request("m", ("action",)))
    assert len(asked) == 2 and not bench.folder.runs.exists()


def test_a_video_that_has_gone_leaves_its_questions_open_and_a_short_one_has_no_frames(cli, monkeypatch):
    with_model(monkeypatch, lambda _: Answer(text="Cruising"))
    request, real = Request("m", ("action",), ("road", "cabin")), asking.camera_segments

    def segments(route, camera):
        if camera == "road":
            raise BatonError("qcamera.mp4: the file has vanished")
        return [replace(one, logged_s={frame: frame / 20 for frame in range(40)}) for one in real(route, camera)]

    monkeypatch.setattr(asking, "camera_segments", segments)
    gone = run.run_zero_shot(cli.home, "v1", request)
    assert (gone.scores["unanswered"] == gone.scores["drawn"]).all() and "vanished" in gone.outcome.faults[0]
    short = run.run_zero_shot(cli.home, "v1", replace(request, named_inputs=("cabin",)))
    assert short.scores["no_frames"][0] == short.scores["drawn"][0] and not short.outcome.faults


def test_a_version_without_video_says_so_before_any_model_is_fetched(frozen):
    assert "video" in frozen("zero-shot", "v1", "--model", "nobody/nothing", code=1).err


def test_rate_limits_and_server_errors_are_waited_out():
    replies = iter([fails(429), fails(503), fails(429), says("0.3")])
    with endpoint(lambda _: next(replies)) as server:
        assert endpoint_model("m", server.url).ask(["?"]) == Answer(text="0.3")


@pytest.mark.parametrize("reply", [fails(429), fails(500), (200, b"<html>", {}), (200, {"choices": []}, {}), says([1])])
def test_what_is_no_answer_is_not_taken_for_one(reply):
    with endpoint(lambda _: reply) as server, pytest.raises(NoAnswer):
        endpoint_model("m", server.url).ask(["?"])


def test_neither_a_redirect_nor_another_services_key_is_followed(monkeypatch):
    monkeypatch.delenv("BATON_API_KEY", raising=False)
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}\nX-Gateway-Key: {KEY}")
    with endpoint(lambda _: says("0.3")) as other, endpoint(lambda _: fails(307, Location=other.url)) as named:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        with pytest.raises(BatonError, match="307"):
            endpoint_model("m", named.url).ask(["?", b"frame"])
    assert not other.bodies and KEY not in str(named.headers[0])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has more than one loopback address")
def test_no_proxy_gets_frames_that_it_could_read(monkeypatch):
    with endpoint(lambda _: says("0.1")) as proxy, endpoint(lambda _: says("0.3"), "127.0.0.2") as named:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        assert endpoint_model("m", named.url).ask(["?", b"frame"]).text == "0.3"
    assert not proxy.bodies


@pytest.mark.skipif(not os.environ.get("BATON_LARGE_TESTS"), reason="SmolVLM is 0.5 GB; set BATON_LARGE_TESTS=1")
def test_smolvlm_answers_on_a_real_route(baton, real_data):
    pytest.importorskip("transformers")
    baton("ingest", real_data / "routes" / "c0ffee00c0ffee01", "--consent", "comma's public demo route")
    baton("freeze", "v1")
    out = baton("zero-shot", "v1", "--model", "HuggingFaceTB/SmolVLM-256M-Instruct", "--limit", "1").out
    assert "every part" in out
    assert stored(baton, "predictions", "action-road-first1")["fate"].to_list() == ["parsed"]
    assert stored(baton, "predictions", "handover-road-first1")["answer"][0]
    assert stored(baton, "predictions", "action-cabin-first1")["fate"].to_list() == ["no_frames"]


def test_an_endpoint_that_refuses_temperature_zero_is_asked_without_it_and_marked(cli):
    def reply(body):
        return fails(400, "Unsupported value: 'temperature'") if "temperature" in body else says("0.5")

    with endpoint(reply) as server:
        out = cli(*command(server, "--task", "takeover", "--limit", "8")).out
    predicted = stored(cli, "predictions", "takeover-road-first8")
    assert set(predicted["fate"]) == {"parsed"} and predicted["default_temperature"].all()
    assert "road§" in out and "refused temperature 0" in out


@pytest.mark.parametrize("message", [{"message": {"role": "assistant", "content": "0"}}, {"message": None}, {}])
def test_a_reply_that_a_named_filter_cut_off_is_no_answer(message):
    choice = {"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT", **message}
    with endpoint(lambda _: (200, {"choices": [choice]}, {})) as server:
        assert not endpoint_model("some/model", server.url).ask(["a question"]).whole


def test_drawing_asking_and_scoring_are_steps_of_their_own(cli):
    with endpoint(lambda _: says("0.5")) as server:
        request = Request("some/model", ("takeover",), limit=3, endpoint=server.url, allowed=("road",))
        (row,) = run.draw(cli.home, "v1", request)
        assert run.score(cli.home, "v1", request)["unanswered"][0] == len(row.windows) > 0 == len(server.bodies)
        assert run.ask(cli.home, "v1", request).asked == len(row.windows)
    assert run.score(cli.home, "v1", request)["parsed"][0] == len(row.windows)
