"""Two sides on identical test windows: every metric, the verdict, and a table for a paper."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from baton_models.analysis.sides import Side, verdict
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics import presentation
from baton_models.metrics.bootstrap import paired, summarise
from baton_models.metrics.comparison import on_common_windows
from baton_models.metrics.presentation import HEADLINES, TITLES, difference_text, interval_text, value_text
from baton_models.support.wording import counted
from baton_models.training.naming import scope_notes, version_caption, windows_name


@dataclass(frozen=True)
class Comparison:
    bench: Benchmark
    choice: Mapping[str, Any]
    """The windows, as `Benchmark.windows` takes them."""
    sides: tuple[Side, Side]
    table: pl.DataFrame
    """metric, a, b, difference, low, high, reason. The headline metric comes first."""
    each: tuple[pl.DataFrame, pl.DataFrame]
    """Each side's own values and intervals on the common windows."""

    def verdict(self, names: tuple[str, str] = ("a", "b")) -> str:
        return verdict(self.table.row(0, named=True), *self.sides, self.choice["sampling"], names)

    def latex(self) -> str:
        first, values = self.table.row(0, named=True), dict(self.table.select("metric", "a").rows())
        headline, *others = HEADLINES[first["metric"]]
        differences = (difference_text(first["difference"], first["low"], first["high"]), "")
        rows = []
        for side, table, difference in zip(self.sides, self.each, differences, strict=True):
            own = {row["metric"]: row for row in table.iter_rows(named=True)}
            score = value_text(own[headline], len(side.seeds) > 1)
            interval = interval_text(own[headline]["low"], own[headline]["high"])
            rows.append([side.name, f"{score} ({interval})", difference, *(value_text(own[name]) for name in others)])
        sizes = (
            counted(values[f"{noun}s"], noun) for noun in ("window", "event", "contributor") if f"{noun}s" in values
        )
        caption = [
            f"Test scores for {windows_name(self.choice)} ({version_caption(self.bench.info)}): {', '.join(sizes)}.",
            "In brackets, 95% intervals over contributors.",
            self.verdict((self.sides[0].name, self.sides[1].name)),
            *(note for side in self.sides for note in side.notes),
            *([presentation.OVER_SEEDS] if any(len(side.seeds) > 1 for side in self.sides) else []),
            *scope_notes(self.bench.info, self.choice, values, len(self.bench.windows(**self.choice))),
        ]
        header = ["model", TITLES[headline], "paired difference", *(TITLES[name] for name in others)]
        return presentation.latex_table(" ".join(dict.fromkeys(caption)), header, rows)


def compare_sides(bench: Benchmark, choice: Mapping[str, Any], a: Side, b: Side) -> Comparison:
    first, second = on_common_windows(a.seeds, b.seeds)
    return Comparison(bench, choice, (a, b), paired(first, second), (summarise(first), summarise(second)))
