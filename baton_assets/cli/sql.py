"""`baton sql`."""

from typing import Annotated

import typer

from baton_assets.cli.options import FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows

app = typer.Typer()

TABLE_ROWS = 10_000


@app.command()
def sql(
    text: Annotated[str, typer.Argument(metavar="QUERY", help="One SELECT. `SHOW TABLES` lists the views.")],
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    """Query the corpus and its versions with read-only DuckDB."""
    from baton_assets.views import query

    with query(open_home(home), text) as result:
        columns = [column[0] for column in result.description]
        if form != "table":
            print_rows(columns, (row for rows in iter(lambda: result.fetchmany(10_000), []) for row in rows), form)
            return
        print_rows(columns, result.fetchmany(TABLE_ROWS))
        if result.fetchone():
            typer.echo(f"A table stops at {TABLE_ROWS:,} rows; --format csv or json gives them all.", err=True)
