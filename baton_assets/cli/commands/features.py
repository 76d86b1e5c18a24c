"""Extract the missing video, pose and road features, and add them to each version once they pass their audit."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionArgument, open_home
from baton_assets.cli.output import print_rows
from baton_assets.corpus import feature_store
from baton_assets.defs import launch_features
from baton_assets.defs.assets.features import Extracted
from baton_assets.defs.launch import launcher
from baton_assets.features.attaching import Attached
from baton_assets.features.coverage import feature_coverage
from baton_assets.features.importing import READ_AFTER_STAMP, find_files, import_files, imported_name
from baton_assets.features.settings import KINDS, POSE_HZ, Settings
from baton_assets.home.folder import Home
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.wording import counted

app = typer.Typer()

PoseRate = Annotated[int, typer.Option("--pose-rate", metavar="HZ", min=1, max=20, help="Pose rows a second.")]


def _print_replaced(version: str, attached: list[Attached]) -> None:
    for one in (one for one in attached if one.replaced):
        print(f"{version}: {one.name} has changed for {counted(one.replaced, 'route')}; train again what reads it.")


def _attach_and_say(home: Home, done: Extracted, with_map: bool = False) -> None:
    with launcher(home) as running:
        versions = launch_features.attach_everywhere(running)
    with home.writing():
        routes = feature_store.wanted_decodings(home)
        having = Counter(
            name for route, *_ in routes.values() for name, one in feature_store.records(route).items() if one.rows
        )
    rows: list[tuple[object, ...]] = [("the corpus", name, having[name], "") for name in sorted(having)]
    for version, attached in versions.items():
        rows += [(version, one.name, one.routes, one.audit) for one in attached]
        done.failures += [f"{version}: {fault}" for one in attached for fault in one.faults]
    print(f"{len(done.changed)} of {len(routes)} routes got new features.")
    if rows:
        print_rows(("in", "feature", "routes", "audit"), rows)
    for version, attached in versions.items():
        _print_replaced(version, attached)
    if with_map and (off := having["road.gps"] - having["road"]) > 0:
        print(f"{off} routes with GPS lie off the map; run this again with their region's.", file=sys.stderr)
    if done.failures:
        raise BatonError("\n  ".join(["the rest is done, but:", *done.failures]))


@app.callback(invoke_without_command=True)
def extract(
    context: typer.Context,
    only: Annotated[str, typer.Option(metavar="KINDS", help="Which features, with commas.")] = ",".join(KINDS),
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="dinov2-small, vjepa2-vitl, vjepa2-vitg, or a model's folder. vjepa2-vitl-paper and vjepa2-vitg-paper "
            "see the frames as in the paper. "
            "Default: vjepa2-vitl with a GPU, else dinov2-small.",
        ),
    ] = None,
    map_file: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", envvar="BATON_MAP", help="An OpenStreetMap extract (.osm.pbf or .osm)."),
    ] = None,
    pose_rate: PoseRate = POSE_HZ,
    pose_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your YOLO pose model (.onnx), in place of BlazePose.")
    ] = None,
    home: HomeOption = None,
) -> None:
    if context.invoked_subcommand:
        context.obj = home
        return
    kinds = tuple(dict.fromkeys(only.lower().replace(",", " ").split()))
    settings = Settings(
        kinds,
        encoder,
        map_file and map_file.expanduser().resolve(),
        pose_rate,
        pose_model and pose_model.expanduser().resolve(),
    )

    if "road" in kinds and map_file is None:
        print("Without --map, road context comes from GPS alone, and is named road.gps.", file=sys.stderr)
    with launcher(opened := open_home(home)) as running:
        done = launch_features.extract(running, settings)
    _attach_and_say(opened, done, with_map=bool(map_file))


@app.command("import")
def import_features(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(exists=True, help="An .npz file or a folder of them, each named after its route.")
    ],
    feature: Annotated[Literal["video_road", "video_cabin", "pose"], typer.Option(help="What the files hold.")],
    stamps: Annotated[
        Literal["start", "centre", "end"], typer.Option(help="The instant of its clip that a time stamp gives.")
    ],
    encoder: Annotated[str | None, typer.Option(metavar="NAME", help="What made the video features.")] = None,
    clip_s: Annotated[
        float | None, typer.Option("--clip-s", min=0, max=60, help="A clip's length. Default: 2 for video, 0 for pose.")
    ] = None,
    pose_rate: PoseRate = POSE_HZ,
    home: HomeOption = None,
) -> None:
    """Import features that were computed elsewhere. Rows are stamped anew with the last instant that they read."""

    name, opened = imported_name(feature, encoder, pose_rate), open_home(home or context.obj)
    delay_s = READ_AFTER_STAMP[stamps] * (clip_s if clip_s is not None else 0 if feature == "pose" else 2)
    result = import_files(opened, find_files(path, feature), name, delay_s, pose_rate)
    if result.unmatched:
        note = f"{len(result.unmatched)} files, such as {result.unmatched[0]}, belong to no accepted route"
        if not result.matched:
            raise UsageError(f"{note}; a file's path must hold its route's id, or its device and name")
        print(f"{note}.", file=sys.stderr)
    with launcher(opened) as running:
        launch_features.report_imported(running, set(result.routes))
    _attach_and_say(opened, Extracted(set(result.routes), result.failures))


@app.command()
def coverage(
    context: typer.Context, version: VersionArgument, form: FormatOption = "table", home: HomeOption = None
) -> None:
    """Per feature, class, and day or night: the windows whose route has it, how much of them it covers, and all.

    Transition windows are the sampled ones, of every horizon.
    """

    table = feature_coverage(open_home(home or context.obj), version)
    print_rows(table.columns, table.iter_rows(), form)
