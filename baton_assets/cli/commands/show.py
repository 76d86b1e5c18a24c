"""Draw a route, an event or a window as a picture and print its path, or play it in Rerun."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import HomeOption, open_home, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.cli.window_options import Budget
from baton_assets.home.folder import home_path
from baton_assets.release.outputs import outside
from baton_assets.viewer.places import Place, in_folder, in_home, is_window
from baton_assets.viewer.scene import events_of, focus_on
from baton_assets.viewer.showing import write_view
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError

app = typer.Typer()


@app.command()
def show(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[VERSION_OR_DIR] [WHAT]",
            help="WHAT is a route_id, the start of one, a route's name or a window_id. A version alone lists its "
            "routes; WHAT alone is taken from the newest version that holds it, else from the corpus.",
        ),
    ],
    event: Annotated[int | None, typer.Option(metavar="N", help="The 20 s around the route's Nth event.")] = None,
    at: Annotated[float | None, typer.Option(metavar="SECONDS", help="The 20 s around this instant.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show only this model's or run's scores, with its threshold.")
    ] = None,
    budget: Budget = None,
    rerun: Annotated[bool, typer.Option("--rerun", help="Show it in Rerun, with video and every channel.")] = False,
    serve: Annotated[bool, typer.Option(help="With --rerun: serve the viewer until Ctrl-C, or only write.")] = True,
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="The viewer's port on loopback. It takes the next too.")
    ] = 9090,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .png or .rrd outside the home. It holds no video.")
    ] = None,
    home: HomeOption = None,
) -> None:

    if len(names) > 2:
        raise UsageError("name a version, and one route or window of it")
    if budget is not None and not model:
        raise UsageError("--budget sets the threshold of one model: name it with --model")
    names = [name.strip() for name in names]
    copy = outside(out, *([".rrd"] if rerun else [".png", ".rrd"])) if out else None
    if (place := _place(names, home, event is not None or at is not None or rerun or out is not None)) is None:
        return
    suffix = copy.suffix.lower() if copy else ".rrd" if rerun else ".png"
    file = write_view(place, focus_on(place, names[-1], event, at), suffix, copy, model, budget)
    print(file, flush=True)
    if event is None and at is None and not is_window(names[-1]) and (count := len(events_of(place))):
        print(f"To look at one of its events, add --event N; the last is number {count}.", file=sys.stderr)
    if rerun and serve and not copy:
        _serve(file, port)


def _place(names: list[str], home: Path | None, needs_route: bool) -> Place | None:
    """None if only a version is named, whose routes are listed then."""

    try:
        folder = VersionFolder(version_folder(names[0], home))
    except UsageError:
        if len(names) == 2 or not (home_path(home) / "ledger.db").exists():
            raise
        return in_home(open_home(home), names[0])
    if len(names) == 2:
        return in_folder(folder, names[1])
    if needs_route:
        raise UsageError(f"--event, --at, --rerun and --out need a route; `baton show {names[0]}` lists them")
    folder.info()
    parts = folder.splits().filter(scheme="cross_driver").select("route_id", cross_driver="part")
    routes = folder.routes().join(parts, on="route_id", how="left").sort("route_id")
    routes = routes.with_columns(minutes=(routes["duration_s"] / 60).round(1))
    columns = ["route_id", "cross_driver", "minutes", "handovers", "takeovers", "has_road_video"]
    print_rows(columns, routes.select(columns).rows())
    return None


def _serve(file: Path, port: int) -> None:
    from baton_assets.viewer.server import viewer_server

    with viewer_server(file, port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"Open http://127.0.0.1:{port} in a browser, and press Ctrl-C here to stop.", flush=True)
        server.serve_forever()
