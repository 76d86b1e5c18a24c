"""List what has left the home, for whom and why."""

from operator import attrgetter

import typer

from baton_assets.cli.options import FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows
from baton_assets.home.releases import logged_releases

app = typer.Typer()


@app.command()
def releases(form: FormatOption = "table", home: HomeOption = None) -> None:
    columns = ["made_on", "version", "revision", "tier", "recipient", "purpose", "identity_check", "sign_off", "path"]
    print_rows(columns, map(attrgetter(*columns), logged_releases(open_home(home))), form)
