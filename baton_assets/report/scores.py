"""The report's tables of stored metrics. Every value is the one in the run's metrics.parquet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from baton_assets.report.blocks import Cell, Table
from baton_assets.report.curves import growth_needed
from baton_assets.versions.composition import Composition
from baton_models.metrics import presentation
from baton_models.metrics.alarms import BUDGETS_PER_HOUR
from baton_models.metrics.presentation import HEADLINES, NULL, TITLES, value_text
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.wording import counted
from baton_models.tables import ACTIONS, RULES, SUBTYPES
from baton_models.training.run_folder import RunFolder

_NOT_STORED = Cell("–", reason="scored before this metric existed; baton train adds it")


@dataclass(frozen=True)
class Result:
    """A run's metrics under one sampling, as means over its seeds."""

    spec: RunSpec
    name: Cell
    test: Mapping[str, Mapping[str, Any]]
    """Each metric's row by its name."""
    val: Mapping[str, Mapping[str, Any]]

    @property
    def headline(self) -> str:
        return presentation.headline(self.spec.task, self.spec.multilabel)

    def caution(self, info: VersionInfo) -> str:
        events = self.value("events") if "events" in self.test else None
        return presentation.caution(self.value("contributors"), events, info.recipe.audit.min_events)

    def value(self, metric: str) -> float:
        return self.test[metric]["value"]

    def cell(self, metric: str, form: str = ".3f", drawn: bool = False) -> Cell:
        return score_cell(self.test[metric], form, drawn, deviating=drawn and len(self.spec.seeds) > 1)


def score_cell(row: Mapping[str, Any], form: str = ".3f", drawn: bool = False, deviating: bool = False) -> Cell:
    value, low, high, reason = (row[key] for key in ("value", "low", "high", "reason"))
    if value is None:
        return Cell("–", reason=reason)
    text = value_text(row, deviating, form)
    if low is None:
        return Cell(text, reason=reason)
    return Cell(text, f"{low:{form}}–{high:{form}}", span=(low, value, high) if drawn else None)


def ranked_results(folder: VersionFolder, specs: Sequence[RunSpec], sampling: str) -> list[Result]:
    """The highest test score first."""
    runs = [RunFolder(folder.path, spec) for spec in specs]
    results = [
        Result(run.spec, Cell(run.name), run.means(sampling, "test"), run.means(sampling, "val")) for run in runs
    ]
    return sorted(results, key=lambda one: -(one.value(one.headline) or 0))


def main_table(results: Sequence[Result], caption: str) -> Table:
    first = results[0].headline
    columns = {name: TITLES[name] for name in (*HEADLINES[first], "f1") if name in results[0].test} | {
        f"contributor_{first}_worst": "worst driver"
    }
    alike = len(set(map(_size, results))) == 1
    rows = [
        [
            Cell(one.name.text, "" if alike else _size(one)),
            *(one.cell(name, drawn=name == first) for name in columns),
            Cell(value_text(one.val[first]).replace(NULL, "–")),
        ]
        for one in results
    ]
    size = f"On {_size(results[0])}." if alike else "Runs on different windows can't be compared."
    note = f"{size} Under each value, its 95% interval. The highest {columns[first]} comes first, but choose a model by"
    note += f" the val column. The worst driver is the contributor with the lowest {columns[first]}."
    return Table(
        "Scores", caption, ("model", *columns.values(), f"val {columns[first]}"), rows, note, wide=True, stacked=True
    )


def subtype_table(results: Sequence[Result], caption: str) -> Table:
    rows = [
        [Cell(one.name.text, what), *(one.cell(f"{metric}_{subtype}", ".2f") for subtype in SUBTYPES)]
        for one in results
        for metric, what in (("event_auprc", "event AUPRC"), ("recall", "recall"))
    ]
    note = "Recall is at the threshold with val's best F1."
    return Table("Subtypes", caption, ("model", *SUBTYPES), rows, note, stacked=True)


def budget_table(results: Sequence[Result], caption: str) -> Table:
    columns = {
        "alarms_{}_val": ("false alarms per hour", ".1f"),
        "event_recall_{}_val": ("events caught", ".0%"),
        "event_recall_1s_{}_val": ("1 s ahead", ".0%"),
        "event_recall_2s_{}_val": ("2 s ahead", ".0%"),
        "median_lead_s_{}_val": ("median lead, s", ".1f"),
    }
    rows = [
        [Cell(one.name.text, f"budget {budget} per hour")]
        + [one.cell(metric.format(f"at_{budget}_per_h"), form) for metric, (_, form) in columns.items()]
        for one in results
        for budget in BUDGETS_PER_HOUR
    ]
    header = ("model", *(title for title, _ in columns.values()))
    note = "What a deployed alarm would do: its threshold is fixed before test is seen."
    return Table("Alarm budgets, with thresholds from val", caption, header, rows, note, wide=True, stacked=True)


def calibration_table(results: Sequence[Result], caption: str) -> Table:
    rows = [
        [one.name, *(one.cell(name, ".4f") if name in one.test else _NOT_STORED for name in ("brier", "ece"))]
        for one in results
    ]
    note = (
        "Of risks calibrated on val. Lower is better. ECE is the mean gap between a risk and how often events follow."
    )
    return Table("Calibration error", caption, ("model", "Brier score", "ECE"), rows, note)


def class_table(results: Sequence[Result], caption: str) -> Table:
    title, prefix, names = ("AP", "ap", RULES) if results[0].spec.multilabel else ("F1", "f1", ACTIONS)
    rows = [[one.name, *(one.cell(f"{prefix}_{name}", ".2f") for name in names)] for one in results]
    return Table(f"{title} per class", caption, ("model", *names), rows, wide=True, stacked=True)


def spread_table(results: Sequence[Result], caption: str) -> Table:
    first, columns = results[0].headline, ("worst", "median", "best")
    rows = [[one.name, *(one.cell(f"contributor_{first}_{column}") for column in columns)] for one in results]
    return Table(f"Spread of {TITLES[first]} over drivers", caption, ("model", *columns), rows)


def confusion_table(result: Result, caption: str) -> Table:
    rows = []
    for label in ACTIONS:
        counts = [result.value(f"confusion_{label}_as_{predicted}") for predicted in ACTIONS]
        rows.append([Cell(label), *(Cell(f"{count:,.0f}", shade=count / (sum(counts) or 1)) for count in counts)])
    note = "Rows are labels and columns predictions; the shade is a cell's share of its row."
    return Table(f"Confusion of {result.name.text}", caption, ("label", *ACTIONS), rows, note, wide=True)


def hours_table(results: Sequence[Result], caption: str, made_of: Composition, widths: Sequence[float]) -> Table:
    first, rows = results[0].headline, []
    for one in results:
        low, high, reason = (one.test[first][key] for key in ("low", "high", "reason"))
        if low is None:
            rows.append([one.name, *[Cell("–", reason=reason)] * len(widths)])
        else:
            growths = (growth_needed(high - low, wanted) for wanted in widths)
            name = Cell(one.name.text, f"now {high - low:.3f} wide")
            rows.append([name, *(_more(growth, made_of) for growth in growths)])
    note = (
        f"What the version must gain for a 95% interval of {TITLES[first]} this wide. A rough guide: the "
        "width falls with the square root of the number of drivers, so the hours must come from new ones."
    )
    header = ("model", *(f"for {wanted:g}" for wanted in widths))
    return Table("More hours for a narrower interval", caption, header, rows, note, stacked=True)


def _more(growth: float, made_of: Composition) -> Cell:
    if not growth:
        return Cell("met")
    hours, people = (float(f"{growth * amount:.2g}") for amount in (made_of.hours, made_of.contributors))
    return Cell(f"+{hours:,.10g} h", f"+{counted(max(round(people), 1), 'driver')}")


def _size(result: Result) -> str:
    sizes = [name for name in ("window", "event", "contributor") if f"{name}s" in result.test]
    return ", ".join(counted(result.value(f"{name}s"), name) for name in sizes)
