"""List what has left the home, for whom and why."""

import typer

from baton_assets.cli.options import FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows

app = typer.Typer()


@app.command()
def releases(form: FormatOption = "table", home: HomeOption = None) -> None:
    columns = ["made_on", "version", "revision", "tier", "recipient", "purpose", "identity_check", "sign_off", "path"]
    rows = open_home(home).ledger.rows(f"SELECT {', '.join(columns)} FROM releases ORDER BY rowid")
    print_rows(columns, map(tuple, rows), form)
