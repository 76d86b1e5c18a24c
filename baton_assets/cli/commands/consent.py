"""Consent records, and which devices belong to one person."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.freezing import untie_versions
from baton_assets.cli.options import FormatOption, HomeOption, open_home
from baton_assets.cli.output import print_rows
from baton_assets.home.consent import Consent, listing, record
from baton_assets.home.consent_sheet import read_consents
from baton_assets.home.folder import Home
from baton_models.support.wording import counted

app = typer.Typer(no_args_is_help=True)


@app.command()
def add(
    devices: Annotated[list[str], typer.Argument(metavar="DEVICE…", help="Device ids, or contributors' pseudonyms.")],
    basis: Annotated[str, typer.Option(metavar="TEXT", help="How consent was given, such as the form's number.")],
    contributor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Tie the devices to this one person, who may be a known device.")
    ] = None,
    date: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="When. Default: today.")] = None,
    home: HomeOption = None,
) -> None:
    """Record consent. Someone who withdrew may contribute again after this; their withdrawn drives stay out."""
    opened = open_home(home)
    record(opened, [Consent(device, basis, date.date() if date else None, contributor) for device in devices], True)
    print(f"Recorded consent for {counted(len(devices), 'device')}.")
    _follow_up(opened)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(
            exists=True, dir_okay=False, help="CSV: device, basis, and optionally contributor, date, consent."
        ),
    ],
    home: HomeOption = None,
) -> None:
    """Record the consents in a spreadsheet's CSV: all of its rows, or none if one is faulty."""

    opened = open_home(home)
    consents, declined = read_consents(file)
    withdrawn = record(opened, consents)
    print(f"Recorded {counted(len(consents) - withdrawn, 'consent')}.")
    if declined:
        print(f"{declined} rows give no consent, and were left out. To end an earlier consent, use `baton withdraw`.")
    if withdrawn:
        print(
            f"{withdrawn} rows are of people who withdrew, and were left out. Only `baton consent add` lets them back."
        )
    _follow_up(opened)


@app.command("list")
def list_(form: FormatOption = "table", home: HomeOption = None) -> None:
    """List every known device with its contributor and its consent."""
    print_rows(["contributor_id", "device", "basis", "given_on", "routes"], map(tuple, listing(open_home(home))), form)


def _follow_up(home: Home) -> None:

    untie_versions(home)
    if waiting := home.ledger.column("SELECT route_id FROM corpus WHERE consented AND status = 'held'"):
        print(f"{counted(len(waiting), 'held route')} can now be decoded, by `baton ingest` or the schedule.")
