"""The annotator's page, with real keys and clicks in Chromium."""

import shutil
from pathlib import Path

import pytest

from baton_assets.annotation.draw import draw_clips
from baton_assets.annotation.page import kit_page
from baton_models import Benchmark
from baton_models.store.folder import VersionFolder

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")]


@pytest.fixture(scope="module")
def _opened(trained, tmp_path_factory):
    file = tmp_path_factory.mktemp("kit") / "index.html"
    drawn = draw_clips(Benchmark(trained).windows("action"), 6, 1, 5.0)
    file.write_text(kit_page(VersionFolder(trained), drawn, video=False))
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page()
        page.goto(file.as_uri())
        yield page
        browser.close()


@pytest.fixture
def page(_opened):
    _opened.evaluate("localStorage.clear()")
    _opened.reload()
    return _opened


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def hold(page, key):
    for _ in range(4):
        page.keyboard.down(key)
    page.keyboard.up(key)


def answers(page):
    with page.expect_download() as download:
        page.click("#download")
    return [line.partition(",")[2] for line in Path(download.value.path()).read_text().splitlines()[1:]]


def test_keys_answer_and_progress_outlives_a_reload(page):
    press(page, "4", "8", "1", "ArrowLeft", "Backspace", "ArrowRight")
    hold(page, "7")
    page.reload()
    press(page, "2")
    assert answers(page) == ["Braking", "Unsure", "", "Cruising", "LaneChange", ""]


def test_space_and_a_held_enter_answer_no_unseen_clip(page):
    page.click("[data-answer=Braking]")
    press(page, "Space")
    hold(page, "Enter")
    page.focus("[data-answer=Stopped]")
    hold(page, "Enter")
    assert answers(page) == ["Braking", "Stopped", "", "", "", ""]


def test_backspace_takes_back_the_answer_just_given(page):
    press(page, "1", "4", "Backspace")
    assert page.input_value("#place") == "2"
    assert answers(page) == ["Stopped", "", "", "", "", ""]


@pytest.mark.parametrize(("typed", "answered"), [("1", 0), ("5", 4)])
def test_enter_in_the_clip_box_gives_the_keys_back(page, typed, answered):
    page.click("#place")
    press(page, "Control+a", typed, "Enter", "4")
    assert answers(page) == ["Braking" * (place == answered) for place in range(6)]


def test_the_number_row_answers_on_an_azerty_keyboard(page):
    session = page.context.new_cdp_session(page)
    for key, code in (("&", "Digit1"), ("'", "Digit4"), ("_", "Digit8")):
        for kind in ("keyDown", "keyUp"):
            session.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "code": code})
    assert answers(page) == ["Stopped", "Braking", "Unsure", "", "", ""]
