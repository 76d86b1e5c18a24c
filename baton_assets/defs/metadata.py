"""What assets show in the UI. Dagster's storage can't forget, so it gets only pseudonyms, counts and summaries."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.home.folder import Home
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


def table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue:
    if not rows:
        return dg.MetadataValue.text("none")
    names = list(dict.fromkeys(name for row in rows for name in row))
    records = [dg.TableRecord({name: _cell(row.get(name)) for name in names}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in names]))


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def in_home(home: Home, path: Path) -> dg.MetadataValue:
    """Only for what Baton named itself."""
    return dg.MetadataValue.path(f"HOME/{path.relative_to(home.path)}")
