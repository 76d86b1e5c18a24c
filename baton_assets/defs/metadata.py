"""What assets show in the UI. Dagster's storage can't forget, so it gets only pseudonyms, counts and summaries."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from baton_models.tables import Table


def column_schema(*tables: Table) -> dict[str, Any]:
    columns = {
        column.name: dg.TableColumn(
            column.name, str(column.dtype), f"{column.meaning} {column.unit and f'({column.unit})'}"
        )
        for table in tables
        for column in table.columns
    }
    return {"dagster/column_schema": dg.TableSchema(list(columns.values()))}


def markdown_table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)] if rows else []
    return dg.MetadataValue.md("\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines))


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
