"""Show the share of action labels that change when each threshold moves by 20% and by 30%."""

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.versions.sensitivity import action_sensitivity
from baton_models.store.folder import VersionFolder

app = typer.Typer()


@app.command()
def sensitivity(version: VersionOrDir, form: FormatOption = "table", home: HomeOption = None) -> None:
    table = action_sensitivity(VersionFolder(version_folder(version, home)))
    print_rows(table.columns, table.rows(), form)
