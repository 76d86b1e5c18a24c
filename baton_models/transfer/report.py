"""The study's report in Markdown. Every number in it is read from the study's folder or from its constants."""

import textwrap

import polars as pl

from baton_models.metrics.presentation import FEW_CONTRIBUTORS
from baton_models.transfer.outputs import Outputs
from baton_models.transfer.plan import BIN, BINS, CONTEXT, HZ, SCHEME, SIGNALS

_METRICS = {"pr_auc": "PR-AUC", "hazard_nll": "Hazard NLL"}
_RIVALS = {"scratch": "the same recipe from scratch", "heuristic": "the current-state heuristic"}

Blocks = list[str | pl.DataFrame]


def render(outputs: Outputs) -> str:
    sections = (_verdict, _comparison, _pretraining, _identity, _inputs, _fits)
    return "\n\n".join(_text(block) for section in sections for block in section(outputs) if len(block)) + "\n"


def _text(block: str | pl.DataFrame) -> str:
    if isinstance(block, str):
        return textwrap.fill(block, 100, break_long_words=False, break_on_hyphens=False)
    flags = pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
    plain = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "tbl_formatting": "MARKDOWN"}
    whole = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": 1000, "fmt_str_lengths": 200}
    with pl.Config(**plain, **whole, float_precision=3, tbl_cell_numeric_alignment="RIGHT"):  # type: ignore[arg-type]
        return str(block.with_columns(flags))


def _verdict(outputs: Outputs) -> Blocks:
    plan = outputs.plan
    marks = [mark for mark, holds in (("simulated", plan.simulated), ("quick", plan.quick)) if holds]
    return [
        f"# Driver-trunk transfer study: {', '.join([plan.version, f'revision {plan.revision}', *marks])}",
        f"**Verdict: {outputs.verdict}.** Identity flags: {'; '.join(outputs.flags) or 'none'}.",
        f"By the published rule alone, which ignores the luck of training: {outputs.published_verdict}.",
        "The conditions, as stored in plan.json before any model was fitted:",
        outputs.conditions,
        *_cautions(outputs),
    ]


def _cautions(outputs: Outputs) -> list[str]:
    plan, fewest = outputs.plan, min(outputs.table("cells")["contributors"])
    unchecked = outputs.twins.filter(model="pretrained")["flagged"].null_count()
    unfinished = len(outputs.by_seed("fits").filter(model="scratch", best_epoch=plan.size.epochs))
    cautions = {
        "The drives are simulated: these results say nothing about real driving.": plan.simulated_drives,
        "The second corpus is simulated, and is not AIDE.": plan.simulated_corpus,
        "Quick: a narrow trunk and short training; not the protocol's result.": plan.quick,
        f"With {fewest} contributors in the smallest test cell, the intervals are rough.": fewest < FEW_CONTRIBUTORS,
        f"The twin check had too few pairs in {unchecked} of the cells.": unchecked,
        f"In {unfinished} of the fits from scratch the last epoch was the best: a gain may be a mere head start.": (
            unfinished
        ),
    }
    return list(filter(cautions.get, cautions))


def _comparison(outputs: Outputs) -> Blocks:
    seeds = outputs.by_seed("comparison")
    shown = [_gain(*row) for row in seeds.select("gain", "low", "high").rows()]
    gains = seeds.with_columns(pl.format("seed {}", "seed").alias("seed"), shown=pl.Series(shown)).pivot(
        "seed", index=["rival", "metric", "mode", "event"], values="shown"
    )
    cells = outputs.cells.join(gains, on=["rival", "metric", "mode", "event"], maintain_order="left")
    blocks: Blocks = [
        "## Comparison",
        f"Events within {BIN * BINS / HZ:g} s, on the test part of {SCHEME}. Scores are means over seeds. Under each "
        "seed stands the gain from pretraining, with its interval over paired draws of contributors. A call needs "
        f"{outputs.plan.rule.min_seeds} seeds whose interval lies on one side of zero. The least gain is a "
        f"{outputs.plan.rule.seed_confidence:.0%} lower bound on the mean gain, from its variation between seeds.",
    ]
    for rival, described in _RIVALS.items():
        for metric, name in _METRICS.items():
            own = cells.filter(rival=rival, metric=metric).rename({"other": rival, "least_gain": "least gain"})
            blocks += [
                f"### {name} against {described}",
                own.select("mode", "event", "pretrained", rival, "call", "least gain", "^seed .*$"),
            ]
    return [*blocks, *(f"null: {reason}" for reason in seeds["reason"].drop_nulls().unique(maintain_order=True))]


def _gain(gain: float | None, low: float | None, high: float | None) -> str:
    interval = "null" if low is None else f"{low:+.3f}, {high:+.3f}"
    return "null" if gain is None else f"{gain:+.3f} ({interval})"


def _pretraining(outputs: Outputs) -> Blocks:
    return [
        "## Pretraining",
        f"Mean absolute error after {CONTEXT / HZ:g} s of the second corpus's test clips, in standard deviations of "
        "each channel; the mean over seeds.",
        outputs.forecast_errors,
    ]


def _identity(outputs: Outputs) -> Blocks:
    checks, probes = outputs.plan.checks, outputs.by_seed("event_probes").drop("seed")
    nearest_s, furthest_s = checks.twin_apart_s
    return [
        "## Identity checks",
        "### Twins",
        f"AUROC of positives against their twins (negatives of the same route, {nearest_s:g} to {furthest_s:g} s away, "
        f"within {checks.twin_speed:g} m/s) and against random negatives. A model is flagged if it leads chance by "
        f"{checks.min_lift:g} or more and keeps under {checks.min_kept_lift:.0%} of that against twins. With under "
        f"{checks.min_twins} pairs the flag is null.",
        outputs.twins,
        "### Probe for the device",
        "Accuracy of a linear probe on each fitted trunk's frozen state; flagged if pretraining raises it by over "
        f"{checks.max_device_gain:g}.",
        outputs.device_probe,
        "### Probe for the event",
        "Test AUROC of a linear probe on the frozen state, as it is (plain) and centred per device, and its PR-AUC.",
        probes.group_by("model", "mode", "event", maintain_order=True).mean(),
    ]


def _inputs(outputs: Outputs) -> Blocks:
    plan = outputs.plan
    settings = {
        "pose": plan.pose,
        "signals": SIGNALS,
        "rows' SHA-256": plan.rows_sha256,
        "corpus's SHA-256": plan.corpus_sha256,
        "unreadable clips left out": outputs.table("skipped").item(),
        **{name: "all" if value is None else value for name, value in plan.size.model_dump().items()},
        **{f"{name} threshold": value for name, value in plan.thresholds.model_dump().items()},
    }
    return [
        "## Inputs",
        pl.DataFrame({"setting": list(settings), "value": list(map(str, settings.values()))}),
        outputs.table("inputs"),
        "### Test rows",
        outputs.table("cells"),
        "### Channel coverage",
        "The share of frames in which each channel is known.",
        outputs.table("coverage"),
    ]


def _fits(outputs: Outputs) -> Blocks:
    return [
        "## Fits",
        "`trunk` is the pretraining. `loaded` counts the tensors that a model took from it.",
        outputs.by_seed("fits"),
        "### Tensors loaded",
        outputs.by_seed("tensors").drop("seed").unique(maintain_order=True),
    ]
