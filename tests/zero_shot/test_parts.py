"""The draw, the frames and the parser."""

import io
from functools import partial

import numpy as np
import polars as pl
import pytest

from baton_assets.video.sampling import Segment
from baton_assets.zero_shot.draw import draw_actions, draw_transitions
from baton_assets.zero_shot.parsing import parse
from baton_assets.zero_shot.request import Request
from baton_models.support.errors import UsageError
from baton_models.tables import ACTIONS
from tests.video.videos import numbered, read_number, write_video


def pool(labels, routes=20):
    rows = [(f"w{n}", f"r{n % routes}", 5 + 0.5 * (n // routes), label) for n, label in enumerate(labels)]
    return pl.DataFrame(rows, ["window_id", "route_id", "end_s", "label"], orient="row")


def least_gap(drawn):
    return drawn.sort("end_s").select(pl.col("end_s").diff().over("route_id").min()).item()


def test_transitions_are_drawn_at_the_base_rate_and_apart_whatever_the_order():
    windows = pool((np.random.default_rng(0).random(20_000) < 0.12).astype(int).tolist())
    drawn = draw_transitions(windows, 0.12)
    assert (len(drawn), drawn["label"].sum(), drawn["label"][:25].sum()) == (300, 36, 3)
    assert least_gap(drawn) >= 5
    assert draw_transitions(windows.reverse(), 0.12).equals(drawn)


def test_a_draw_that_runs_out_of_positives_keeps_its_base_rate():
    drawn = draw_transitions(pool([1] * 6 + [0] * 9000), 0.12)
    assert 30 < len(drawn) <= 50 and drawn["label"].mean() == pytest.approx(0.12, abs=0.005)


def test_each_action_gets_fifty_unless_it_is_rare():
    labels = np.random.default_rng(0).choice(ACTIONS[1:], 20_000).tolist()
    drawn = draw_actions(pool([ACTIONS[0]] * 3 + labels))
    assert dict(drawn["label"].value_counts().rows()) == dict.fromkeys(ACTIONS, 50) | {ACTIONS[0]: 3}
    assert tuple(drawn["label"][:7]) == ACTIONS
    assert least_gap(drawn) >= 5
    assert draw_actions(drawn.clear()).is_empty() and draw_transitions(drawn.clear().cast({"label": int}), 0).is_empty()


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".hevc"])
def test_a_frame_is_the_latest_one_and_never_a_later_one(tmp_path, suffix):
    image = pytest.importorskip("PIL.Image")
    from baton_assets.zero_shot.frames import frames_at

    file = write_video(tmp_path / f"video{suffix}", numbered(range(100)))
    start_s = 0 if suffix == ".mp4" else 60
    logged_s = None if suffix == ".mp4" else {frame: start_s + frame / 20 for frame in range(100)}
    wanted = {start_s + time_s: frame for time_s, frame in {0: 0, 0.99: 19, 1: 20, 1.97: 39, 3.26: 65, 5.2: 99}.items()}
    found = frames_at([Segment(partial(file.open, "rb"), logged_s)], [start_s - 0.1, *wanted, start_s + 5.5, 900])
    assert {time_s: read_number(np.asarray(image.open(io.BytesIO(jpeg)))) for time_s, jpeg in found.items()} == wanted


PROBABILITIES = {
    " 0.25.": 0.25,
    "1": 1,
    "**Probability:** 70%": 0.7,
    '```json\n{"probability": 0.4}\n```': 0.4,
    "The probability is 0.1. The road is clear for 3 seconds.": 0.1,
    "<think>0.9\nI can't be sure</think>\n0.2": 0.2,
    "The driver looks calm.\n\nAnswer: .05": 0.05,
    **dict.fromkeys(["", "No.", "70", "1.5", "-0.2", "nan", "1e-3", "0,5", "0.2 to 0.4", "0.2\n0.4", "٠.٥"]),
    **dict.fromkeys(["1. The road is clear.", "At 0.5 s the car brakes.", "<think>\n0.9", "0.5\n" + "x" * 30_000]),
    **dict.fromkeys(["I’m sorry, I can’t help.\n0.0", "0.5. I cannot tell from these.", "Unable to say\n0"]),
}
WORDS = {
    "Lane change.": "LaneChange",
    "answer: CAR-FOLLOWING": "CarFollowing",
    "The car is cruising.": "Cruising",
    "Stopped. The light is red.": "Stopped",
    **dict.fromkeys(["Not braking", "Braking or Turning", "Braking\nTurning", "Driving", "Sorry.\nCruising", "0.5"]),
}


def test_the_parser_takes_one_plain_answer_and_nothing_else():
    assert {text: parse("takeover", text) for text in PROBABILITIES} == PROBABILITIES
    assert {text: parse("action", text) for text in WORDS} == WORDS
    assert [parse("action", action) for action in ACTIONS] == list(ACTIONS)


def test_an_endpoint_gets_the_inputs_of_its_allowed_cameras_alone():
    remote = partial(Request, "m", endpoint="http://127.0.0.1:1/v1")
    assert remote(allowed=("road",)).inputs == ["road"]
    assert remote(allowed=("cabin", "road")).inputs == Request("m").inputs == ["road", "cabin", "both", "full"]
    for refused in ({}, *({"allowed": ("road",), "named_inputs": (name,)} for name in ("cabin", "both", "full"))):
        with pytest.raises(UsageError, match="--allow"):
            remote(**refused)


@pytest.mark.parametrize("address", ["", "secret", "http://a:secret@127.0.0.1/v1", "http://127.0.0.1/?key=secret"])
def test_a_bad_address_is_refused_unquoted(address):
    with pytest.raises(UsageError, match="--endpoint") as refusal:
        Request("m", endpoint=address, allowed=("road",))
    assert "secret" not in str(refusal.value)
