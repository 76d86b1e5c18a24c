"""The report's sections on trained runs: one for each kind of windows, with a part for each sampling."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl

from baton_assets.pages.plotting import MAX_LINES
from baton_assets.report import plots, scores
from baton_assets.report.blocks import Part, Plot, Section, Table
from baton_assets.report.scores import Result, headline
from baton_assets.versions.composition import Composition
from baton_models.loader.benchmark import Benchmark
from baton_models.schema.tasks import TASKS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.files import read_table
from baton_models.support.wording import counted
from baton_models.tables import SCHEMES
from baton_models.training.naming import run_name, version_stamp
from baton_models.training.run_folder import RunFolder, current_specs, samplings, stored_specs

FEW_CONTRIBUTORS = 10
_QUESTIONS = {
    "handover": "Will the driver hand control to the car within {:g} s?",
    "takeover": "Will the driver take control back within {:g} s?",
    "anticipation": "Will the driver take control back within {:g} s, judged before they touch a control?",
    "action": "What did the car do in the window?",
}
_SAMPLINGS = {
    "sampled": "The paper's choice of windows. Negatives are thinned, so alarms per hour are no real rate here.",
    "continuous": "All of the driving, a window every step. Here false alarms per hour are a real rate.",
}


def result_sections(folder: VersionFolder, made_of: Composition, widths: Sequence[float]) -> list[Section]:
    stored = stored_specs(folder.path)
    scored = [spec for spec in current_specs(folder.path) if RunFolder(folder.path, spec).metrics.is_file()]
    sections = [
        _section(folder, list(specs), made_of, widths) for _, specs in groupby(sorted(scored, key=_kind), _kind)
    ]
    if not stored:
        sections.append(Section("Results", "No model has been trained on this version yet: run baton train.", []))
    elif left := [f"{run_name(spec)} for {spec.task}" for spec in stored if spec not in scored]:
        text = f"These runs have no scores for the version as it is now; baton train gives them: {'; '.join(left)}."
        sections.append(Section("Not scored", text, []))
    return sections


def _kind(spec: RunSpec) -> tuple[object, ...]:
    """Runs of one kind share their windows and inputs. Each task's usual kind sorts first."""
    inputs, buffer = TASKS[spec.task].inputs.index(str(spec.inputs)), -1 if spec.buffer_s is None else spec.buffer_s
    horizon = (spec.horizon_s != 3, spec.horizon_s)
    return (list(TASKS).index(spec.task), spec.multilabel, SCHEMES.index(spec.scheme), horizon, buffer, inputs)


def _section(folder: VersionFolder, specs: list[RunSpec], made_of: Composition, widths: Sequence[float]) -> Section:
    spec = specs[0]
    unusual = (
        "multi-label" if spec.multilabel else "",
        spec.scheme if spec.scheme != SCHEMES[0] else "",
        f"{spec.horizon_s:g} s" if spec.horizon_s != 3 else "",
        f"buffer {spec.buffer_s:g} s" if spec.buffer_s is not None else "",
        spec.inputs if spec.inputs != TASKS[spec.task].inputs[0] else "",
    )
    title = ", ".join(filter(None, (spec.task.capitalize(), *unusual)))
    text = f"{_QUESTIONS[spec.task].format(spec.horizon_s)} Scored on the test part of {spec.scheme}."
    return Section(title, text, [_part(folder, specs, sampling, made_of, widths) for sampling in samplings(spec)])


def _part(
    folder: VersionFolder, specs: list[RunSpec], sampling: str, made_of: Composition, widths: Sequence[float]
) -> Part:
    info = folder.info()
    # By val, so that test has no say in which runs are drawn.
    results = sorted((_result(folder, spec, sampling) for spec in specs), key=lambda one: -(one.val_headline or 0))
    models = [one for one in results if one.spec.model != "base_rate"] or results
    stamp = _stamp(info, specs, sampling)
    main, hours = scores.main_table(results, stamp), scores.hours_table(models, stamp, made_of, widths)
    if specs[0].task == "action":
        blocks = [main, scores.class_table(models, stamp), scores.spread_table(models, stamp), hours]
        more = [] if specs[0].multilabel else [scores.confusion_table(one, stamp) for one in models]
        return Part(caution=_caution(results, info), blocks=blocks, more=more)
    drawn = _plots(folder, [one.spec for one in models if one.value("auprc") is not None], sampling)
    figures: list[Table | Plot] = [main, *drawn, scores.subtype_table(models, stamp), hours]
    more = [scores.budget_table(models, stamp)]
    return Part(f"{sampling.capitalize()} windows", _SAMPLINGS[sampling], _caution(results, info), figures, more)


def _result(folder: VersionFolder, spec: RunSpec, sampling: str) -> Result:
    means = read_table(RunFolder(folder.path, spec).metrics).filter(
        pl.col("seed").is_null(), pl.col("sampling").fill_null(sampling) == sampling
    )
    test = {row["metric"]: row for row in means.filter(part="test").iter_rows(named=True)}
    return Result(spec, test, means.filter(part="val", metric=headline(spec))["value"].item())


def _plots(folder: VersionFolder, ranked: list[RunSpec], sampling: str) -> Iterator[Plot]:
    if not ranked:
        return
    # In the order of their keys, so that a model keeps its colour from plot to plot.
    specs = sorted(ranked[:MAX_LINES], key=lambda spec: spec.key, reverse=True)
    windows = Benchmark(folder.path).windows(part="test", sampling=sampling, **specs[0].window_choice)
    stored = {run_name(spec): RunFolder(folder.path, spec).predictions(spec.seeds[0], sampling) for spec in specs}
    runs = {name: windows.join(scores, "window_id", maintain_order="left") for name, scores in stored.items()}
    stamp = _stamp(folder.info(), specs, sampling) + (" · first seed" * any(len(spec.seeds) > 1 for spec in specs))
    best = f" The best {MAX_LINES} on val are drawn." if len(ranked) > MAX_LINES else ""
    note = f"The area under a line is its AUPRC; the thin grey line is the base rate.{best}"
    yield Plot("Precision and recall", plots.precision_recall(runs, stamp), note)
    yield Plot("Alarm budget", plots.alarm_budget(runs, stamp), "The threshold is swept on test, as in the paper.")
    note = "A dot is a contributor with windows of both classes; the stroke is their median."
    yield Plot("Spread over drivers", plots.spread(runs, stamp), note)


def _stamp(info: VersionInfo, specs: Sequence[RunSpec], sampling: str) -> str:
    spec, quick = specs[0], [spec.quick for spec in specs]
    buffer = "" if spec.buffer_s is None else f", buffer {spec.buffer_s:g} s"
    words = (
        version_stamp(info),
        "action" if spec.task == "action" else f"{spec.task}, {spec.horizon_s:g} s{buffer}",
        f"{spec.scheme} test",
        f"inputs {spec.inputs}",
        "all action windows" if spec.task == "action" else f"{sampling} windows",
        "quick" if all(quick) else "quick where marked" if any(quick) else "",
    )
    return " · ".join(filter(None, words))


def _caution(results: Sequence[Result], info: VersionInfo) -> str:
    people = min(one.value("contributors") for one in results)
    events = min((one.value("events") for one in results if "events" in one.test), default=None)
    if events is not None and events < info.recipe.audit.min_events:
        return f"With {counted(people, 'contributor')} and {counted(events, 'event')} in test, the scores mean little."
    if people < FEW_CONTRIBUTORS:
        return f"With {counted(people, 'contributor')} in test, the scores mean little for other drivers."
    return ""
