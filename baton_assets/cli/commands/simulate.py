"""Write a fleet of simulated drives, in the formats of real ones."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from baton_assets.recordings.simulator import PRESETS, plan_fleet, write_fleet, write_replica
from baton_models.support.errors import UsageError

app = typer.Typer()


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one that holds part of this fleet.")],
    preset: Annotated[Literal["demo", "paper"], typer.Option(help="The fleet that other options change.")] = "demo",
    seed: Annotated[int | None, typer.Option(help="Another seed gives other contributors and drives.")] = None,
    routes: Annotated[int | None, typer.Option(help="Sound routes. Hours and drivers scale with it.")] = None,
    hours: Annotated[float | None, typer.Option(help="The length of those routes together.")] = None,
    drivers: Annotated[int | None, typer.Option(help="Contributors.")] = None,
    first: Annotated[int | None, typer.Option(min=1, help="Write only this many routes; add the rest later.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="CSV bundles only: no log, video, fault or feature.")] = False,
    replica: Annotated[
        bool, typer.Option("--replica", help="Lay it out as the BATON authors' dataset, with their tables.")
    ] = False,
) -> None:
    fleet = PRESETS[preset] if routes is None else PRESETS[preset].resized(routes)
    changes: dict[str, Any] = {"seed": seed, "hours": hours, "drivers": drivers}
    if plain:
        changes |= {"raw_logs": 0, "videos": 0, "faults": False, "features": False}
    fleet = replace(fleet, **{name: value for name, value in changes.items() if value is not None})
    if replica:
        if first:
            raise UsageError("a replica is written whole: leave out --first")
        bundles = write_replica(fleet, folder)
        listed = sum(bool(bundle.labelled_s) for bundle in bundles)
        typer.echo(
            f"{folder} holds a replica of the authors' dataset: {len(bundles)} simulated bundles, {listed} listed."
        )
        return
    written = plan_fleet(fleet)[:first]
    write_fleet(fleet, folder, range(len(written)))

    sound = [route for route in written if not route.fault]
    total_h = sum(route.duration_s for route in sound) / 3600
    contributors = len({route.driver for route in sound})
    faulty = f", and {len(written) - len(sound)} with planted faults" if len(written) > len(sound) else ""
    typer.echo(f"{folder} holds {len(sound)} simulated routes ({total_h:.1f} h, {contributors} contributors){faulty}.")
