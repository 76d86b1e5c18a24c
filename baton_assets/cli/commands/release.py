"""Write a scanned copy of a version that stands alone. Video and other tiers than public wait for a sign-off."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from baton_assets.cli.options import HomeOption, VersionArgument, open_home
from baton_assets.defs.launch import launcher
from baton_assets.home.versions import require_published
from baton_assets.release.request import Request
from baton_assets.release.spot_check import SpotCheck

app = typer.Typer()


@app.command()
def release(
    version: VersionArgument,
    tier: Annotated[
        Literal["public", "derived", "restricted"],
        typer.Option(help="`derived` adds blurred road video, and `restricted` every camera, for one recipient."),
    ] = "public",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. Default: one in the home's releases/.")
    ] = None,
    creator: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Whom the licence and the DOI credit. Repeat for several.")
    ] = None,
    recipient: Annotated[str | None, typer.Option(metavar="NAME", help="Who gets a tier that is not public.")] = None,
    purpose: Annotated[str | None, typer.Option(metavar="TEXT", help="What they may use it for.")] = None,
    identity_check: Annotated[
        str | None, typer.Option(metavar="TEXT", help="How you checked who a restricted tier's recipient is.")
    ] = None,
    route: Annotated[
        list[str] | None, typer.Option(metavar="ROUTE", help="Give them only this route. Repeat for several.")
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Add blurred road video to the public tier.")] = False,
    patches: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV of boxes that blurring missed.")] = None,
    sign_off: Annotated[
        str | None, typer.Option(metavar="CODE", help="The code of the spot check that you looked through.")
    ] = None,
    home: HomeOption = None,
) -> None:

    request = Request(
        tier=tier,
        out=out.expanduser().resolve() if out else None,
        creators=tuple(creator or ()),
        recipient=recipient,
        purpose=purpose,
        identity_check=identity_check,
        routes=tuple(route or ()),
        video=video,
        patches=patches,
        sign_off=sign_off,
    )
    opened = open_home(home)
    require_published(opened, version)

    with launcher(opened) as launch:
        done = launch.run("release_version", version, request)
    if isinstance(done, SpotCheck):
        if sign_off:
            print(f"{sign_off} is not the code of this spot check: the videos or the request differ.")
        print(f"Nothing is released until you sign off its spot check (videos: {len(done.clips)}). Look through")
        print(f"  {done.page}\nand run the same command again with --sign-off {done.code}")
        raise typer.Exit(1)
    print(f"The {tier} tier of {version}, revision {done.revision}, passed its scan and is in {done.path}")
    print(f"  routes: {done.routes:,}; videos: {done.videos:,}; files: {done.files:,}; {done.size / 1e6:,.1f} MB")
    if done.private_channels:
        print(f"  left out as private: the channels {', '.join(done.private_channels)}")
