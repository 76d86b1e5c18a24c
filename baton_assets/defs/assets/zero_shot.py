"""A vision-language model's answers on a version, and their scores."""

from collections.abc import Iterator

import dagster as dg
import polars as pl

from baton_assets.defs.metadata import table
from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.steps import Incomplete, reply, step
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest
from baton_assets.zero_shot.request import Request
from baton_assets.zero_shot.run import Result, ask, draw, open_model, score

_SPECS = [
    dg.AssetSpec(name, deps=[dep], description=text, group_name="zero_shot", **RESULT)
    for name, dep, text in (
        ("zero_shot_answers", "benchmark", "What a model said of each drawn window. No question is asked twice."),
        ("zero_shot_metrics", "zero_shot_answers", "The scores of the parsed answers, and the count of the rest."),
    )
]


@dg.multi_asset(specs=_SPECS, check_specs=[complete_check(spec.key.path[0]) for spec in _SPECS], can_subset=True)
@step("model", "tasks", "named_inputs", model="HuggingFaceTB/SmolVLM-256M-Instruct")
def zero_shot_run(context: dg.AssetExecutionContext, home: Home, request: Request) -> Iterator[dg.MaterializeResult]:
    """A run from the UI is local, since the config has no place for an endpoint."""
    results, outcome = Results(context, home), None
    draw(home, results.version, request)  # A version with nothing to ask says so before a model is fetched.
    folder = open_model(request).folder(results.folder)
    if results.wanted("zero_shot_answers"):
        outcome = ask(home, results.version, request)
        answers = [(file.name, file.read_bytes()) for file in sorted(folder.glob("answers/*.json"))]
        version = digest(results.info.revision, folder.name, answers)
        yield results.made("zero_shot_answers", folder, version, {"asked now": outcome.asked}, outcome.faults)
    if results.wanted("zero_shot_metrics"):
        scores = score(home, results.version, request)
        reply(outcome and Result(scores, outcome))
        headline = scores.filter(pl.col("metric").is_in(["auprc", "macro_f1"])).drop("version", "model", "reason")
        missing = [f"{count} questions are unanswered"] if (count := headline["unanswered"].sum()) else []
        shown = {"scores": table(headline.to_dicts())}
        yield results.made("zero_shot_metrics", folder, digest(scores.rows()), shown, missing)
    if outcome and outcome.faults:
        raise Incomplete(list(dict.fromkeys(outcome.faults)))


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("zero_shot", [zero_shot_run], description="Score a vision-language model.")
    return dg.Definitions(assets=[zero_shot_run], jobs=[job])
