"""`baton sensitivity`."""

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows

app = typer.Typer()


@app.command()
def sensitivity(version: VersionOrDir, form: FormatOption = "table", home: HomeOption = None) -> None:
    """Show the share of action labels that change when each threshold moves by 20% and by 30%."""
    import polars as pl

    from baton_assets.benchmark.actions import rule_inputs, threshold_sensitivity
    from baton_assets.benchmark.resampling import grid_times
    from baton_models.channels import group
    from baton_models.files import read_table
    from baton_models.folder import VersionFolder

    folder = VersionFolder(version_folder(version, home))
    info, seconds = folder.info(), []
    for route_id in folder.routes()["route_id"]:
        stretches = read_table(folder.file("stretches", route_id))
        grid = read_table(folder.file("grid", route_id), list(group("rule")))
        timed = grid.with_columns(time_s=grid_times(stretches, info.recipe.signals))
        seconds.append(rule_inputs({"grid": timed}, stretches, info.recipe.signals))
    table = threshold_sensitivity(pl.concat(seconds), info.recipe.actions)
    table = table.with_columns(version=pl.lit(info.name), revision=info.revision, simulated=info.simulated)
    print_rows(table.columns, table.rows(), form)
