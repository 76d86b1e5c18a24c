"""The report's sections on trained runs: one for each kind of windows, with a part for each sampling."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from baton_assets.pages.plotting import MAX_LINES
from baton_assets.report import curves, plots, scores
from baton_assets.report.answers import Answer, answer
from baton_assets.report.blocks import Part, Plot, Section, Table
from baton_assets.report.scores import Result
from baton_assets.versions.composition import Composition
from baton_models.analysis.averages import scores_before
from baton_models.loader.benchmark import Benchmark
from baton_models.runs import scored_seed
from baton_models.schema.tasks import TASKS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.tables import SCHEMES
from baton_models.training.naming import run_name, version_caption, version_notes
from baton_models.training.run_folder import RunFolder, current_specs, samplings, stored_specs

_SAMPLINGS = {
    "sampled": "The paper's choice of windows. Negatives are thinned, so alarms per hour are no real rate here.",
    "continuous": "All of the driving, a window every step. Here false alarms per hour are a real rate.",
}


def result_sections(
    folder: VersionFolder, made_of: Composition, widths: Sequence[float]
) -> tuple[list[Answer], list[Section]]:
    """An answer for each task, and a section for each kind of windows."""
    bench, stored = Benchmark(folder.path), stored_specs(folder.path)
    scored = [spec for spec in current_specs(folder.path) if RunFolder(folder.path, spec).metrics.is_file()]
    kinds = [list(specs) for _, specs in groupby(sorted(scored, key=_kind), _kind)]
    sections = [_section(bench, specs, made_of, widths) for specs in kinds]
    answers = []
    for _, places in groupby(range(len(kinds)), lambda place: kinds[place][0].task):
        # The task's usual windows, unless only others have two runs to compare.
        place = min(places, key=lambda place: len(kinds[place]) < 2)
        answers.append(answer(bench, kinds[place], sections[place].title, place + 1))
    if not stored:
        sections.append(Section("Results", "No model has been trained on this version yet: run baton train.", []))
    elif left := [f"{run_name(spec)} for {spec.task}" for spec in stored if spec not in scored]:
        text = f"These runs have no scores for the version as it is now; baton train gives them: {'; '.join(left)}."
        sections.append(Section("Not scored", text, []))
    return answers, sections


def _kind(spec: RunSpec) -> tuple[object, ...]:
    """Runs of one kind share their windows and inputs. Each task's usual kind sorts first."""
    inputs, buffer = TASKS[spec.task].inputs.index(str(spec.inputs)), -1 if spec.buffer_s is None else spec.buffer_s
    horizon = (spec.horizon_s != 3, spec.horizon_s)
    return (
        list(TASKS).index(spec.task),
        spec.multilabel,
        SCHEMES.index(spec.scheme),
        horizon,
        buffer,
        inputs,
        spec.folds or 0,
    )


def _section(bench: Benchmark, specs: list[RunSpec], made_of: Composition, widths: Sequence[float]) -> Section:
    spec = specs[0]
    unusual = (
        "multi-label" if spec.multilabel else "",
        spec.scheme if spec.scheme != SCHEMES[0] else "",
        f"{spec.folds} folds" if spec.folds else "",
        f"{spec.horizon_s:g} s" if spec.horizon_s != 3 else "",
        f"buffer {spec.buffer_s:g} s" if spec.buffer_s is not None else "",
        spec.inputs if spec.inputs != TASKS[spec.task].inputs[0] else "",
    )
    title = ", ".join(filter(None, (spec.task.capitalize(), *unusual)))
    within = "" if spec.task == "action" else f" An event counts within {spec.horizon_s:g} s."
    where = f"out of fold under {spec.scheme}" if spec.folds else f"on the test part of {spec.scheme}"
    text = f"{TASKS[spec.task].question}{within} Scored {where}."
    return Section(title, text, [_part(bench, specs, sampling, made_of, widths) for sampling in samplings(spec)])


def _part(bench: Benchmark, specs: list[RunSpec], sampling: str, made_of: Composition, widths: Sequence[float]) -> Part:
    info, results = bench.info, scores.ranked_results(bench.folder, specs, sampling)
    models = [one for one in results if one.spec.model != "base_rate"] or results
    caption = _caption(info, specs, sampling)
    fewest = min(results, key=lambda one: one.value("windows"))
    leak = [note for note in version_notes(info, specs[0].window_choice) if note not in version_notes(info)]
    caution = " ".join([fewest.caution(info), *leak]).strip()
    main, hours = scores.main_table(results, caption), scores.hours_table(models, caption, made_of, widths)
    if specs[0].task == "action":
        blocks = [main, scores.class_table(models, caption), scores.spread_table(models, caption), hours]
        more = [] if specs[0].multilabel else [scores.confusion_table(one, caption) for one in models]
        return Part(caution=caution, blocks=blocks, more=more)
    drawn = _plots(bench, [one for one in models if one.value("auprc") is not None], sampling)
    figures: list[Table | Plot] = [main, *drawn, scores.subtype_table(models, caption), hours]
    more = [scores.budget_table(models, caption), scores.calibration_table(models, caption)]
    return Part(f"{sampling.capitalize()} windows", _SAMPLINGS[sampling], caution, figures, more)


def _plots(bench: Benchmark, results: list[Result], sampling: str) -> Iterator[Plot]:
    if not results:
        return
    # By val, so that test has no say in which are drawn; then by key, so that a model keeps its colour in each plot.
    best = sorted(results, key=lambda one: -(one.val["auprc"]["value"] or 0))[:MAX_LINES]
    best.sort(key=lambda one: one.spec.key, reverse=True)
    scored = {one.name.text: scored_seed(bench.folder.path, one.spec, sampling) for one in best}
    runs = {name: rows.filter(part="test") for name, rows in scored.items()}
    specs = [one.spec for one in best]
    caption = _caption(bench.info, specs, sampling) + (" · first seed" * any(len(spec.seeds) > 1 for spec in specs))
    chosen = f" The best {MAX_LINES} on val are drawn." if len(results) > MAX_LINES else ""
    note = f"The area under a line is its AUPRC; the thin grey line is the base rate.{chosen}"
    yield Plot("Precision and recall", plots.svg(plots.precision_recall(runs, caption)), note)
    note = "The threshold is swept on test, as in the paper."
    yield Plot("Alarm budget", plots.svg(plots.alarm_budget(runs, caption)), note)
    note = "A dot is a contributor with windows of both classes; the stroke is their median."
    yield Plot("Spread over drivers", plots.svg(plots.spread(runs, caption)), note)
    risks = {name: curves.held_out_risks(rows) for name, rows in scored.items()}
    if sampling == "continuous" and not any(rows["score"].is_nan().any() for rows in risks.values()):
        note = "Windows in ten groups of rising risk, calibrated on val. On the grey line, a risk means what it says."
        yield Plot("Calibration", plots.svg(plots.reliability(risks, caption)), note)
        averages = {name: scores_before(bench, rows) for name, rows in risks.items()}
        note = "The mean over all test events."
        yield Plot("Risk before an event", plots.svg(plots.approach(averages, caption)), note)


def _caption(info: VersionInfo, specs: Sequence[RunSpec], sampling: str) -> str:
    spec, quick = specs[0], [spec.quick for spec in specs]
    buffer = "" if spec.buffer_s is None else f", buffer {spec.buffer_s:g} s"
    words = (
        version_caption(info),
        "action" if spec.task == "action" else f"{spec.task}, {spec.horizon_s:g} s{buffer}",
        f"{spec.scheme} {f'in {spec.folds} folds' if spec.folds else 'test'}",
        f"inputs {spec.inputs}",
        "all action windows" if spec.task == "action" else f"{sampling} windows",
        "quick" if all(quick) else "quick where marked" if any(quick) else "",
    )
    return " · ".join(filter(None, words))
