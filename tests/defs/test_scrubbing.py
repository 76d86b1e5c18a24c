"""A cause is told, and no path or real id with it."""

import pytest

from baton_assets.defs.scrubbing import Scrubber
from baton_assets.home.contributors import add_device
from baton_assets.home.folder import Home

DEVICE = "0123456789abcdef"


@pytest.fixture
def scrub(tmp_path):
    home = Home.open(tmp_path / "a home")
    add_device(home, "Ada Lovelace")
    (tmp_path / "Grace Hopper").mkdir()
    scrubber = Scrubber(home, ["Example Lab"])
    return lambda text: scrubber(text.format(tmp=tmp_path, home=home.path, device=DEVICE))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "[Errno 13] Permission denied: '{home}/inbox/{device}/rlog.zst'",
            "[Errno 13] Permission denied: '…/rlog.zst'",
        ),
        ('[Errno 2] No such file: "/in/Pat O\'Brien/x"', '[Errno 2] No such file: "…"'),
        ("/in/Mary Ann/car 2/imu.csv: no header row", "…/imu.csv: no header row"),
        ("/in/mary.csv: no header row", "…: no header row"),
        ("/in/all.zip, member Mary Ann/0--qlog.bz2: it is cut off", "…/qlog.bz2: it is cut off"),
        ("{tmp}/Grace Hopper, member mary.log: it is cut off", "…: it is cut off"),
        ("{tmp}/Grace Hopper is simulated, and v1 is real", "… is simulated, and v1 is real"),
        ("{tmp}/Grace Hopper lies inside {tmp}, which must stay", "… lies inside …, which must stay"),
        ("{tmp}/Grace Hopper Junior/x is gone", "…"),
        ("not in ~/Mary Ann", "not in …"),
        ("not in drives/mary/3", "not in …"),
        ("no answer from https://key@example.org/v1", "no answer from …"),
        ("{home}/recipe.toml: unknown key", "HOME/recipe.toml: unknown key"),
        ("{home}/versions/v1/runs is damaged", "HOME/versions/v1/runs is damaged"),
        ("{home}/releases/for mary: it is there", "…: it is there"),
        ("{device}_0000001a--0123456789 and 2024-01-02--03-04-05", "…_… and …"),
        ("ADA LOVELACE of Example Lab drove 1HGCM82633A004352", "… of … drove …"),
        ("latitude '27.95061x' is no number", "latitude '27.9…x' is no number"),
    ],
)
def test_what_goes_and_what_stays(scrub, text, told):
    assert scrub(text) == told


@pytest.mark.parametrize(
    "text",
    [
        "r0123456789abcdef is the same drive as rfedcba9876543210, of c0123456789abcdef",
        "vEgo is in km/h, not m/s; see docs/cars.md",
        "lr-takeover-leak_safe-cross_driver-h3-sampled-quick: 12.5 s is too short, at 0.12345",
    ],
)
def test_pseudonyms_units_and_plain_words_stay(scrub, text):
    assert scrub(text) == text
