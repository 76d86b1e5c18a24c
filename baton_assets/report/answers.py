"""What the report opens with: for each task, which model leads, by how much, and whether that is more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

from baton_assets.report.scores import Result, ranked_results
from baton_models.analysis.sides import run_side
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.comparison import headline_difference
from baton_models.metrics.presentation import FEW_CONTRIBUTORS, TITLES, excludes_zero, interval_text, value_text
from baton_models.spec import RunSpec
from baton_models.training.run_folder import samplings


@dataclass(frozen=True)
class Lead:
    sampling: str
    leader: str
    score: str
    margin: str
    """Its paired difference from the next, in words."""
    verdict: str
    status: str
    """The verdict's CSS class: `passed` if the lead is more than chance, else `too`, as for "too few events"."""


@dataclass(frozen=True)
class Answer:
    title: str
    section: int
    """The number of the section that has the whole table."""
    leads: Sequence[Lead]
    caution: str


def answer(bench: Benchmark, specs: Sequence[RunSpec], title: str, section: int) -> Answer:
    """Of runs on one kind of windows."""
    leads, notes = [], []
    for sampling in samplings(specs[0]):
        every = ranked_results(bench.folder, specs, sampling)
        # A score on fewer routes can't be ranked with the others.
        most = max(one.value("windows") for one in every)
        results = [one for one in every if one.value("windows") == most]
        leads.append(_lead(bench, results, sampling))
        notes += [results[0].caution(bench.info), "Runs on fewer windows are left out." * (len(results) < len(every))]
    return Answer(title, section, leads, " ".join(dict.fromkeys(filter(None, notes))))


def _lead(bench: Benchmark, results: Sequence[Result], sampling: str) -> Lead:
    best, *others = results
    shown, row = "" if best.spec.task == "action" else sampling, best.test[best.headline]
    if row["value"] is None:
        return Lead(shown, "No score", "", "", f"The test part has {row['reason']}", "too")
    score = f"{TITLES[best.headline]} {value_text(row)}"
    if not others:
        return Lead(shown, best.name.text, score, "", "No other run to compare with", "too")
    first, second = (run_side(bench, one.spec, sampling) for one in (best, others[0]))
    paired = headline_difference(first.seeds, second.seeds)
    if paired["difference"] is None:
        return Lead(shown, first.name, score, "", f"{second.name} has no score to compare with", "too")
    interval = "" if paired["low"] is None else f" (95%: {interval_text(paired['low'], paired['high'], '+.3f')})"
    margin = f"{paired['difference']:+.3f} over {second.name}{interval}"
    if paired["low"] is None:
        return Lead(shown, first.name, score, margin, "Too few contributors to tell from chance", "too")
    if not excludes_zero(paired["low"], paired["high"]) or paired["low"] < 0:
        return Lead(shown, first.name, score, margin, "Can't be told from chance", "too")
    if not first.may_win(sampling):
        return Lead(shown, first.name, score, margin, "Not checked for shortcuts: train it again", "too")
    # Over so few, an interval is too narrow to be sure of.
    if best.value("contributors") < FEW_CONTRIBUTORS:
        return Lead(shown, first.name, score, margin, "More than chance, but on too few drivers to be sure", "too")
    return Lead(shown, first.name, score, margin, "More than chance", "passed")
