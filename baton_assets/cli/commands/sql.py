"""Query the corpus and its versions with read-only DuckDB."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import duckdb
import typer
from duckdb.sqltypes import DuckDBPyType

from baton_assets.cli.options import Format, FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows
from baton_assets.home.folder import Home
from baton_assets.support.spreadsheets import FORMULA_STARTS
from baton_assets.views.queries import connect, is_select, query

app = typer.Typer()

TABLE_ROWS = 10_000


@app.command()
def sql(
    text: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT. `SHOW TABLES` lists the views.")],
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    if form != "table" and is_select(text):
        return _export(open_home(home), text, form)
    with query(open_home(home), text) as result:
        print_rows([column[0] for column in result.description], result.fetchmany(TABLE_ROWS), form)
        if result.fetchone():
            typer.echo(f"A table stops at {TABLE_ROWS:,} rows; --format csv or json gives them all.", err=True)


def _export(home: Home, text: str, form: Format) -> None:
    """DuckDB writes the rows into a pipe, many times faster than Python could."""
    reading, writing = os.pipe()
    pipe = f"/dev/fd/{writing}"
    with ThreadPoolExecutor(1) as thread, os.fdopen(writing, "wb"):
        printing = thread.submit(_print_pipe, reading)
        with connect(home, text, output=pipe) as db:
            rows = f"query({duckdb.ConstantExpression(text)})"
            columns = db.execute(f"FROM {rows} LIMIT 0").description
            cells = ", ".join(_cell(name, kind, form, alone=len(columns) == 1) for name, kind, *_ in columns)
            options = "ARRAY" if form == "json" else "HEADER"
            try:
                db.execute(f"COPY (SELECT {cells} FROM {rows}) TO '{pipe}' (FORMAT {form}, PRESERVE_ORDER, {options})")
            except duckdb.IOException as error:
                if "Broken pipe" not in str(error):
                    raise
    printing.result()


def _print_pipe(descriptor: int) -> None:
    with os.fdopen(descriptor, encoding="utf-8", newline="") as pipe:
        shutil.copyfileobj(pipe, sys.stdout)


def _cell(name: str, kind: DuckDBPyType, form: Format, alone: bool) -> str:
    """The column, in SQL, as `print_rows` would print it."""
    cell = column = '"' + name.replace('"', '""') + '"'
    if form == "json" and kind.id in ("float", "double"):
        cell = f"if(isfinite({column}), {column}, NULL)"
    elif form == "csv" and kind.id in ("varchar", "enum"):
        cell = f"if(ascii({column}::VARCHAR) IN {tuple(map(ord, FORMULA_STARTS))}, '''', '') || {column}"
    elif form == "csv" and kind.id == "boolean":
        cell = f"CASE {column} WHEN true THEN 'True' WHEN false THEN 'False' END"
    # Readers skip an empty line, so a null that is alone in its row becomes a pair of quotes.
    return f"coalesce(({cell})::VARCHAR, '') AS {column}" if form == "csv" and alone else f"{cell} AS {column}"
