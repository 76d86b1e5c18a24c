"""Consent records, which devices belong to one person, and what the home holds on them."""

from dataclasses import astuple, fields
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from baton_assets.cli.options import FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows
from baton_assets.home.consent import Consent, Listed, Recorded, listing
from baton_assets.home.consent_sheet import read_consents
from baton_assets.home.contributors import find_device, normal
from baton_assets.home.folder import Home
from baton_assets.home.routes import corpus, find_route
from baton_assets.home.versions import without_consent
from baton_assets.withdrawal.holdings import describe, write_copy
from baton_assets.withdrawal.notice import NOTICE
from baton_models.support.errors import UsageError
from baton_models.support.wording import counted

app = typer.Typer(no_args_is_help=True)


@app.command()
def add(
    devices: Annotated[
        list[str],
        typer.Argument(metavar="DEVICE…", help="Device ids, names or pseudonyms; or the ids of routes with no owner."),
    ],
    basis: Annotated[str, typer.Option(metavar="TEXT", help="How consent was given, such as the form's number.")],
    contributor: Annotated[
        str | None, typer.Option(metavar="NAME", help="They are all this one person's, who may be a known device.")
    ] = None,
    date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="When. Default: today.")] = None,
    home: HomeOption = None,
) -> None:
    """Record consent. It replaces an earlier no. Whoever withdrew may then give new drives; the old ones stay out."""
    opened = open_home(home, create=True)
    consents = [Consent(device, basis, date.date() if date else None, contributor) for device in devices]
    recorded, patches = _run(opened, consents=tuple(consents), returning=True)
    print(f"Recorded consent for {counted(len(devices), 'device')}.")
    _follow_up(opened, recorded, patches)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="A CSV file with the columns device and basis. Optional: contributor, date, consent, withdrawn.",
        ),
    ],
    ignore_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column that has no bearing on consent. Repeat for more.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Record the answers in a spreadsheet's CSV: all of its rows, or none if one is faulty."""
    opened = open_home(home, create=True)
    sheet = read_consents(file, ignore_column or ())
    recorded, patches = _run(opened, consents=tuple(sheet.consents), refusing=tuple(sheet.refusing))
    print(f"Recorded {counted(recorded.consents, 'consent')}.")
    only_add = "Only `baton consent add` changes that."
    held = f"Their routes are held; `baton withdraw` erases them. Keep the new {NOTICE} apart from your backups."
    for count, what in (
        (len(sheet.refusing), f"Recorded a no for: {', '.join(dict.fromkeys(sheet.refusing))}. {only_add} {held}"),
        (len(sheet.unanswered), f"No plain yes, so nothing is recorded for: {', '.join(sheet.unanswered)}."),
        (recorded.said_no, f"Left out, since they said no before: {counted(recorded.said_no, 'row')}. {only_add}"),
        (recorded.withdrew, f"Left out, since they withdrew: {counted(recorded.withdrew, 'row')}. {only_add}"),
    ):
        if count:
            print(what)
    _follow_up(opened, recorded, patches)


@app.command("list")
def list_(form: FormatOption = "table", home: HomeOption = None) -> None:
    """List the devices with their contributors and their consent."""
    print_rows([field.name for field in fields(Listed)], map(astuple, listing(open_home(home))), form)


@app.command()
def show(
    who: Annotated[str, typer.Argument(metavar="WHO", help="A device id, a name, a pseudonym, or a route of theirs.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a copy for them, GPS and CAN included.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Show all that the home holds on a person: devices, answers, routes, and the versions and releases with them."""
    opened = open_home(home)
    route = find_route(opened, normal(who))
    if not (device := find_device(opened, (route and route.device_id) or who)):
        raise UsageError(f"this home holds nothing on {who}; `baton consent list` shows whom it knows")
    if out:
        write_copy(opened, device, out.expanduser().resolve())
    print(describe(opened, device))
    if out:
        print(f"\nTheir copy is in {out}. Baton keeps no record of it: delete it once they have it.")


@app.command()
def untie(
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="A device id, a name or a label; or a route's id.")],
    home: HomeOption = None,
) -> None:
    """Undo a wrong tie: the device becomes a contributor of its own. A route loses the owner that was named for it."""
    opened = open_home(home)
    said, patches = _run(opened, consents=(), untie=device)
    print(said)
    _follow_up(opened, Recorded(), patches)


def _run(home: Home, **request: Any) -> tuple[Any, list[str]]:
    # Dagster takes seconds to load, and `list` and `show` have no use for it.
    from baton_assets.defs.assets.changes import Consenting
    from baton_assets.defs.launch import launcher

    with launcher(home) as launch:
        return launch.run("consent", request=Consenting(**request))


def _follow_up(home: Home, recorded: Recorded, patches: list[str]) -> None:
    for tie in recorded.ties:
        print(tie)
    if recorded.ties:
        print("If a tie is wrong: `baton consent untie DEVICE`.")
    if patches:
        from baton_assets.cli.freezing import say_tie_patches

        say_tie_patches(home, patches)
    if waiting := [route for route in corpus(home) if route.consented and route.status == "held"]:
        print(f"{counted(len(waiting), 'held route')} can now be decoded, by `baton ingest` or the schedule.")
    for warning in without_consent(home):
        print(warning)
