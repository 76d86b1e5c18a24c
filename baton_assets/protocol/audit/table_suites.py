"""The schema, range and null suites, generated from the declared tables.

A version's tables are too large to load whole, so the suites read summaries. A summary keeps the values that decide:
each column's lowest and highest, its distinct values, and a null if it has one.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import polars as pl
from pydantic import BaseModel, ConfigDict, field_validator

from baton_assets.protocol.audit.validation import ROWS_SHOWN, Evidence, Expectation, between, one_of, present
from baton_models.tables import Column, Table

_BETWEEN = "; "
_PLACE = ("route_id", "table", "column")
_Found = tuple[str, str, str, float | str | None]
"""A route, a table, a column, and a value from the summary."""


class Summary(BaseModel):
    """Of one file. Only its columns are given if they are not the declared ones."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    columns: str = ""
    """`name: type` of each. Empty for a file that is missing or unreadable."""
    values: dict[str, list[float] | list[str]] = {}
    """The lowest and highest value of each column with bounds, and the distinct ones of each with a set."""
    required: dict[str, str | None] = {}
    """Of each column that must have a value: a null if it holds one, else its first value."""

    @field_validator("columns")
    @classmethod
    def _shared(cls, columns: str) -> str:
        """Thousands of routes have the same long text."""
        return sys.intern(columns)

    def is_whole(self, declared: Table) -> bool:
        return self.columns == _columns(declared.schema) and None not in self.required.values()


Summaries = Mapping[str, Mapping[str, Summary]]
"""By route, and then by table."""


def summarise(table: pl.DataFrame | None, declared: Table) -> Summary:
    if table is None or table.schema != declared.schema:
        return Summary(columns="" if table is None else _columns(table.schema))
    summary = Summary(columns=_columns(table.schema))
    for column in declared.columns if len(table) else ():
        if not column.nullable:
            values = table[column.name]
            summary.required[column.name] = None if values.has_nulls() else str(values[0])
        if column.values:
            summary.values[column.name] = table[column.name].unique().drop_nulls().sort().to_list()
        elif column.bounds and (values := table[column.name]).null_count() < len(values):
            summary.values[column.name] = [float(values.min()), float(values.max())]  # type: ignore[arg-type]
    return summary


def schema_suite(summaries: Summaries, declared: Mapping[str, Table], about: str) -> Evidence:
    """Each file's columns, in their order and with their types, must be those of its table."""
    routes = defaultdict(list)
    for route_id, table, summary in _each(summaries):
        routes[table, summary.columns].append(route_id)
    wanted, rows = {table: _columns(declared[table].schema) for table, _ in routes}, []
    for (table, columns), route_ids in routes.items():
        odd = sorted(set(columns.split(_BETWEEN)) ^ set(wanted[table].split(_BETWEEN)))[:5]
        what = f"differs in {', '.join(odd) or 'the order of its columns'}" if columns else "is missing or unreadable"
        rows.append((table, columns, ", ".join(route_ids[:ROWS_SHOWN]), what))
    found = pl.DataFrame(rows, ["table", "columns", "routes", "what"], orient="row")
    how = {"column_A": "table", "column_B": "columns", "value_pairs_set": list(wanted.items())}
    suite = [("ExpectColumnPairValuesToBeInSet", how)]
    return Evidence("coverage_schema", found["table", "columns"], suite, about, reported=found.drop("columns"))


def range_suite(summaries: Summaries, declared: Mapping[str, Table], about: str) -> Evidence:
    """Columns with the same bounds or set share one expectation, since each takes milliseconds."""
    found: dict[tuple[str, str], dict[float | str, str]] = defaultdict(dict)
    for route_id, table, summary in _each(summaries):
        for name, values in summary.values.items():
            found[table, name].update(dict.fromkeys(values, route_id))
    expectations, frames, applies_to = [], [], {}
    for rule, (expectation, columns) in _rules(declared, {table for _, table, _ in _each(summaries)}).items():
        rows: list[_Found] = []
        for table, column in columns:
            ordered = sorted(found[table, column.name].items())
            outermost = ordered[:ROWS_SHOWN] + ordered[ROWS_SHOWN:][-ROWS_SHOWN:] if column.bounds else ordered
            rows += [(route_id, table, column.name, value) for value, route_id in outermost]
        frame = _frame(rows, rule, pl.Float64 if columns[0][1].bounds else pl.String)
        frames.append(frame.with_columns(expected=pl.lit(rule)))
        applies_to[rule] = [f"{table}.{column.name}" for table, column in columns]
        expectations.append(expectation)
    stacked = pl.concat(frames, how="diagonal")
    reported = stacked.select(*_PLACE, "expected")
    return Evidence(
        "coverage_ranges",
        stacked.drop(reported.columns),
        expectations,
        about,
        meta={"columns": applies_to},
        reported=reported,
    )


def null_suite(summaries: Summaries, declared: Mapping[str, Table], about: str) -> Evidence:
    rows = [(*place, *item) for *place, summary in _each(summaries) for item in summary.required.items()]
    values = _frame(rows, "value", pl.String)  # type: ignore[arg-type]
    values = values.filter(pl.int_range(pl.len()).over("table", "column", pl.col("value").is_null()) < ROWS_SHOWN)
    tables = dict.fromkeys(table for _, table, _ in _each(summaries))
    required = [f"{name}.{column.name}" for name in tables for column in declared[name].columns if not column.nullable]
    meta = {"columns": {"value": required}}
    return Evidence(
        "coverage_nulls", values.select("value"), [present("value")], about, meta=meta, reported=values.select(_PLACE)
    )


def _rules(
    declared: Mapping[str, Table], tables: Iterable[str]
) -> dict[str, tuple[Expectation, list[tuple[str, Column]]]]:
    """By its name, each different rule of these tables, and the columns that it applies to."""
    rules: dict[str, tuple[Expectation, list[tuple[str, Column]]]] = {}
    for table, column in [(name, one) for name in sorted(tables) for one in declared[name].columns]:
        if column.bounds:
            name = f"from {column.bounds[0]:g} to {column.bounds[1]:g}"
            rules.setdefault(name, (between(name, *column.bounds), []))[1].append((table, column))
        elif column.values:
            name = f"one of {', '.join(column.values)}"
            rules.setdefault(name, (one_of(name, column.values), []))[1].append((table, column))
    return rules


def _each(summaries: Summaries) -> Iterator[tuple[str, str, Summary]]:
    return ((route_id, *item) for route_id, tables in summaries.items() for item in tables.items())


def _frame(rows: list[_Found], name: str, dtype: type[pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame(rows, dict.fromkeys(_PLACE, pl.String) | {name: dtype}, orient="row")


def _columns(schema: pl.Schema) -> str:
    return _BETWEEN.join(f"{name}: {dtype}" for name, dtype in schema.items())
