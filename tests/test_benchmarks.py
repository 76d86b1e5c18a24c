"""The table of features is whole, and its runner gives no time for a step that did nothing."""

from pathlib import Path

import pytest

from baton_assets.cli import command_names, load_command
from baton_assets.defs import build_definitions
from baton_assets.home.folder import Home
from benchmarks.commands import Failed
from benchmarks.figures import Skipped
from benchmarks.interfaces.daemon import jobs_of
from benchmarks.interfaces.features import FEATURES, IN_STARTUP, Feature
from benchmarks.interfaces.inputs import Size
from benchmarks.interfaces.runner import Runner
from benchmarks.table import row

pytestmark = pytest.mark.slow


def commands_under(command, words=()):
    if not hasattr(command, "commands") or (words and command.invoke_without_command):
        yield words
    for name, child in getattr(command, "commands", {}).items():
        yield from commands_under(child, (*words, name))


def test_every_command_is_timed():
    known = {words for name in command_names() for words in commands_under(load_command(name), (name,))}
    lines = [line.split() for one in FEATURES.values() if one.command for line in one.command.split(" && ")]
    timed = {tuple(words[:2]) if tuple(words[:2]) in known else (words[0],) for words in lines}
    assert timed | {(name,) for name in IN_STARTUP} == known


def test_every_job_is_timed(tmp_path):
    definitions = build_definitions(Home.open(tmp_path))
    timed = {job for one in FEATURES.values() for step in one.dagster for job in jobs_of(step, definitions)}
    by_their_commands = {"consent", "erratum", "withdraw", "adopt", "fetch_dataset", "plan_reproduction"}
    assert timed | by_their_commands == {job.name for job in definitions.jobs}


def test_every_feature_has_a_start_and_a_proof_of_work():
    for name, feature in FEATURES.items():
        assert feature.after is None or feature.after in FEATURES, name
        assert feature.makes or feature.prints, name


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (Feature("first", "no-such-command", makes="*"), "exited with 2"),
        (Feature("first", "--help", makes="home/ledger.db"), "wrote no new"),
        (Feature("first", "status", prints="[1-9] accepted"), "did not print"),
    ],
)
def test_a_step_that_fails_or_finds_its_work_done_has_no_time(tmp_path, second, cause):
    features = {
        "first": Feature(None, "consent add 0123456789abcdef --basis form", makes="home/ledger.db"),
        "second": second,
    }
    with pytest.raises(Failed, match=cause):
        Runner(features, Size(0, 1), tmp_path, "").timings("second")


def test_each_interface_starts_from_the_same_state(tmp_path):
    """In the home that the command left, Python would have no key to make."""

    def sheet(size):
        Path("consents.csv").write_text("device,basis\n0123456789abcdef,a form\n")

    feature = Feature(None, FEATURES["consent"].command, (), FEATURES["consent"].python, sheet, "home/key")
    timings = Runner({"consent": feature}, Size(0, 1), tmp_path, "").timings("consent")
    assert {interface: timing.made for interface, timing in timings.items()} == {"command": 1, "python": 1}


def test_a_skipped_target_says_why():
    assert row(Skipped("ViT-L", "needs a GPU", "220")) == "| ViT-L | | skipped: needs a GPU | | | 220 |"
