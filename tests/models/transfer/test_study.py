"""That the study can tell: whole runs in worlds where the truth is planted."""

import pytest

pytest.importorskip("torch")

from tests.models.transfer.worlds import SMALL, corpus, fleet, study

pytestmark = pytest.mark.slow

CUE = 0.01


@pytest.fixture(scope="module")
def few_routes():
    """Too little to learn the cue from. With minutes of it, scratch catches up, and there is no gain to find."""
    return fleet({"train": [40, 40], "val": [70, 70], "test": [140] * 6}, CUE)


def test_it_passes_where_the_second_corpus_shows_the_cue(few_routes, tmp_path):
    outputs = study(tmp_path, few_routes, corpus(CUE))
    assert outputs.verdict == "transfer"
    # The two training routes are engaged throughout.
    twins = outputs.twins.filter(model="pretrained", mode="engaged")
    assert twins["twin"].min() > 0.65 and not twins["flagged"].any() and "device probe" not in outputs.flags
    longest = outputs.forecast_errors.row(-1, named=True)
    assert longest["trunk"] < longest["copy_last"] < longest["constant"]
    assert outputs.cells.filter(rival="heuristic", metric="pr_auc", event="hand_leave")["call"].eq("BEATS").all()


def test_it_fails_where_the_second_corpus_is_noise(few_routes, tmp_path):
    outputs = study(tmp_path, few_routes, corpus(CUE, noise=True, clips=600))
    assert outputs.verdict == "no transfer"
    errors = outputs.forecast_errors
    assert errors["trunk"].to_list() == pytest.approx(errors["constant"].to_list(), rel=0.02)


def test_it_flags_a_model_that_only_recognises_the_device(tmp_path):
    """Nothing comes before an event, but where a driver sits tells how restless they are."""
    rows = fleet({"train": [280] * 4, "val": [140] * 2, "test": [280] * 8}, 0, lambda seat: 6 if seat > 0 else 60)
    outputs = study(tmp_path, rows, corpus(0, clips=300), SMALL.model_copy(update={"epochs": 3, "batch": 128}))
    assert outputs.twins.filter(model="pretrained", mode="engaged", event="hand_leave")["random"].item() > 0.65
    assert {"twins of engaged hand_leave", "twins of engaged head_turn_onset"} <= set(outputs.flags)
    assert "Identity flags: twins of engaged hand_leave" in (outputs.path / "report.md").read_text()
