"""Validating the audit's evidence with Great Expectations."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import polars as pl

from baton_assets.protocol.audit.findings import TOO_FEW, Finding, ValidatedSuite

ROWS_SHOWN = 20

Expectation = tuple[str, Mapping[str, Any]]
"""The name of a class in `great_expectations.expectations`, and its arguments."""
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Evidence:
    """A table and its suite. A check may have several, one after another; the first gives its summary."""

    check: str
    table: pl.DataFrame
    expectations: Sequence[Expectation]
    summary: str = ""
    shown: bool = False
    """The table is measured over all routes: it is worth reading even when it passes, and a withdrawal outdates it."""
    judged: bool = True
    subject: str = ""
    """Tells the suites of one check apart."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Values that the suite refers to and that must not be stored with it."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Stored with the suite."""
    reported: pl.DataFrame | None = None
    """What to report in place of the table's own rows, so that no value of a recording is stored."""


def between(column: str, low: float | None, high: float | None) -> Expectation:
    return "ExpectColumnValuesToBeBetween", {"column": column, "min_value": low, "max_value": high}


def below(column: str, limit: float) -> Expectation:
    return "ExpectColumnValuesToBeBetween", {"column": column, "max_value": limit, "strict_max": True}


def one_of(column: str, values: Iterable[object]) -> Expectation:
    return "ExpectColumnValuesToBeInSet", {"column": column, "value_set": list(values)}


def none_of(column: str, values: Iterable[str] | Mapping[str, str]) -> Expectation:
    value_set = values if isinstance(values, Mapping) else sorted(values)
    return "ExpectColumnValuesToNotBeInSet", {"column": column, "value_set": value_set}


def present(column: str) -> Expectation:
    """Range expectations pass over nulls, so a column that must be judged needs this too."""
    return "ExpectColumnValuesToNotBeNull", {"column": column}


def unique(column: str) -> Expectation:
    return "ExpectColumnValuesToBeUnique", {"column": column}


def validate(evidence: Iterable[Evidence]) -> list[Finding]:
    run = _runner()
    return [_finding(list(parts), run) for _, parts in groupby(evidence, lambda one: one.check)]


def _finding(parts: list[Evidence], run: Callable[[Evidence], tuple[ValidatedSuite, Rows]]) -> Finding:
    first = parts[0]
    if not first.judged:
        return Finding(check=first.check, status=TOO_FEW, summary=first.summary)
    suites, failures = zip(*map(run, parts), strict=True)
    if all(suite.success for suite in suites):
        rows = first.table.to_dicts() if first.shown else []
        return Finding(check=first.check, status="passed", summary=first.summary, rows=rows, suites=list(suites))
    results = [result.success for suite in suites for result in suite.results]
    summary = f"{results.count(False)} of {len(results)} expectations fail; {first.summary}"
    rows = [row for rows in failures for row in rows][:ROWS_SHOWN]
    return Finding(check=first.check, status="failed", summary=summary, rows=rows, suites=list(suites))


def _runner() -> Callable[[Evidence], tuple[ValidatedSuite, Rows]]:
    # Imported here, since it takes seconds, which a freeze spends in a second process.
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batches = context.data_sources.add_pandas("audit").add_dataframe_asset("evidence")
    whole = batches.add_batch_definition_whole_dataframe("whole")

    def run(one: Evidence) -> tuple[ValidatedSuite, Rows]:
        expectations = [getattr(gx.expectations, kind)(**how) for kind, how in one.expectations]
        suite = gx.ExpectationSuite(".".join(filter(None, (one.check, one.subject))), expectations, meta=dict(one.meta))
        batch, given = whole.get_batch({"dataframe": one.table.to_pandas()}), dict(one.parameters)
        result = batch.validate(suite, result_format="BOOLEAN_ONLY", expectation_parameters=given)
        stored = ValidatedSuite(
            suite=suite.to_json_dict(),
            success=result.success,
            results=[_outcome(each) for each in result.results],
            holds="at revision 1" if one.shown else "at every revision",
        )
        if result.success:
            return stored, []
        result = batch.validate(suite, result_format="COMPLETE", expectation_parameters=given)
        failing = sorted({row for each in result.results for row in each.result.get("unexpected_index_list") or ()})
        reported = one.table if one.reported is None else one.reported
        # An expectation on the whole table names no row.
        return stored, (reported[failing] if failing else reported).head(ROWS_SHOWN).to_dicts()

    return run


def _outcome(result: Any) -> Any:
    expectation = result.expectation_config
    return {"type": expectation.type, "column": expectation.kwargs.get("column"), "success": bool(result.success)}
