"""From the BATON authors' dataset to the paper's tables. If it is stopped, run it again, and it goes on."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.authors.estimates import DOWNLOAD_BYTES_A_SECOND, estimate
from baton_assets.authors.reproducing import Reproduction, feature_settings, feature_variants, import_their_features
from baton_assets.cli.commands.adopt import publish_adoption
from baton_assets.cli.commands.ingest import decode_and_report
from baton_assets.cli.commands.paper import make_paper
from baton_assets.cli.freezing import freeze_version
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.cli.output import print_rows, print_step
from baton_assets.defs import launch_features
from baton_assets.defs.assets.reproduction import Planning
from baton_assets.defs.launch import launcher
from baton_assets.home.folder import Home, home_path
from baton_assets.recordings.hub import free_bytes
from baton_assets.release.outputs import outside_homes
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.wording import counted
from baton_models.work.planning import duration

app = typer.Typer()


@app.command()
def reproduce(
    data: Annotated[str, typer.Argument(metavar="DATA", help="hf://datasets/OWNER/NAME, or a folder that holds it.")],
    tables: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="benchmark_v2/ of their repository. Without it, the labels and splits are Baton's own.",
        ),
    ] = None,
    consent: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why you may use these drives, such as the dataset's licence.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Where the tables go.")] = None,
    features: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Their V-JEPA2 features. Default: data/ beside the tables, if it is there."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and small models; marked so in each table.")] = False,
    signals_only: Annotated[bool, typer.Option("--signals-only", help="Fetch and encode no video.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Only tell the download, disk and time that it takes.")] = False,
    home: HomeOption = None,
) -> None:
    request = Reproduction(data, consent or "", tables, features, signals_only)
    if plan:
        return _print_plan(request, quick, home_path(home))
    if not consent or not out:
        raise UsageError("give --consent TEXT and --out DIR; or --plan, to see what it would take")
    opened, out = open_home(home, create=True), outside_homes(out)
    out.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(sys.stderr):
        version, faults = _make_version(opened, request)
        faults += _make_features(opened, request, version)
    print_step("5/5 Training. The headline table comes first")
    faults += make_paper(VersionFolder(opened.versions / version), quick, feature_variants(opened, version), out)
    if faults:
        print("\n  ".join(["baton: the rest is done, but:", *dict.fromkeys(faults)]), file=sys.stderr)
        raise typer.Exit(1)


def _make_version(home: Home, request: Reproduction) -> tuple[str, list[str]]:
    print_step("1/5 Finding the recordings, and fetching what is missing")
    with launcher(home) as launch:
        intake = launch.run("fetch_dataset", request=request)
    print_step("2/5 Ingesting them")
    readable = decode_and_report(home, intake)
    print_step("3/5 Adopting the authors' tables" if request.tables else "3/5 Freezing them with Baton's own labels")
    with launcher(home) as launch:
        planned = launch.run("plan_reproduction", request=Planning(request, tuple(intake.route_ids)))
    if request.tables:
        publish_adoption(home, planned)
    else:
        freeze_version(home, planned.name)
    return planned.name, [] if readable else ["some routes could not be read; `baton status` lists them"]


def _make_features(home: Home, request: Reproduction, version: str) -> list[str]:
    print_step("4/5 Importing and making features")
    imported = import_their_features(home, request)
    faults = [failure for one in imported for failure in one.failures]
    with launcher(home) as launch:
        launch_features.report_imported(launch, {route_id for one in imported for route_id in one.routes})
        if settings := feature_settings(request):
            faults += launch_features.extract(launch, settings).failures
        for one in launch.run("attach_features", version):
            print(f"{one.name}: {counted(one.routes, 'route')}")
            faults += one.faults
    return faults


def _print_plan(request: Reproduction, quick: bool, home: Path) -> None:
    found = estimate(request, quick)
    rows = [("ingest and audit", f"{found.hours:,.1f} hours of driving", duration(found.preparing_s))]
    if found.cache:
        what = f"{counted(found.files, 'file')}, {_size(found.download_bytes)}, at {_size(DOWNLOAD_BYTES_A_SECOND)}/s"
        rows.insert(0, ("download", what, duration(found.download_s)))
    if found.encodes_video:
        time = duration(found.encoding_s) if found.encoding_s else "not known without a GPU"
        rows.append(("video features", "both cameras", time))
    rows.append(
        ("train", counted(len({task.spec for task in found.training.tasks}), "run"), duration(found.training.seconds))
    )
    print_rows(("step", "work", "time"), rows)
    print(f"\nTime: about {duration(found.seconds)} on {found.training.hardware}, if nothing has been done yet.")
    for size, folder in ((found.download_bytes, found.cache), (found.home_bytes, home)):
        if folder:
            print(f"Disk: {_size(size)} in {folder}, where {_size(free_bytes(folder))} is free.")
    for line in found.training.left_out():
        print(line)


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
