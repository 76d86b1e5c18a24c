"""Validating each check's table with a Great Expectations suite."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from baton_assets.protocol.audit.findings import TOO_FEW, Finding

_ROWS_SHOWN = 20

Expectation = tuple[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Evidence:
    check: str
    table: pl.DataFrame
    expectations: list[Expectation]
    summary: str
    shown: bool = False
    """The table is a corpus-wide summary, worth reading even when it passes."""
    judged: bool = True


def below(column: str, limit: float) -> Expectation:
    return "ExpectColumnValuesToBeBetween", {"column": column, "max_value": limit, "strict_max": True}


def zero(column: str) -> Expectation:
    return "ExpectColumnValuesToBeInSet", {"column": column, "value_set": [0]}


def present(column: str) -> Expectation:
    """Range expectations pass over nulls, so a column that must be judged needs this too."""
    return "ExpectColumnValuesToNotBeNull", {"column": column}


def unique(column: str) -> Expectation:
    return "ExpectColumnValuesToBeUnique", {"column": column}


def validate(evidence: Iterable[Evidence]) -> list[Finding]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batches = context.data_sources.add_pandas("audit").add_dataframe_asset("evidence")
    whole = batches.add_batch_definition_whole_dataframe("whole")

    def failing_rows(one: Evidence) -> list[int]:
        suite = gx.ExpectationSuite(
            one.check, [getattr(gx.expectations, kind)(**how) for kind, how in one.expectations]
        )
        result = whole.get_batch({"dataframe": one.table.to_pandas()}).validate(suite, result_format="COMPLETE")
        rows = {row for each in result.results for row in each.result.get("unexpected_index_list") or ()}
        # An expectation that could not be evaluated names no row, and must fail all the same.
        return sorted(rows) or ([] if result.success else list(range(len(one.table))))

    findings = []
    for one in evidence:
        if not one.judged:
            findings.append(Finding(check=one.check, status=TOO_FEW, summary=one.summary))
        elif len(one.table) and (failing := failing_rows(one)):
            summary = f"{len(failing)} of {len(one.table)} rows fail; {one.summary}"
            rows = one.table[failing[:_ROWS_SHOWN]].to_dicts()
            findings.append(Finding(check=one.check, status="failed", summary=summary, rows=rows))
        else:
            rows = one.table.to_dicts() if one.shown else []
            findings.append(Finding(check=one.check, status="passed", summary=one.summary, rows=rows))
    return findings
