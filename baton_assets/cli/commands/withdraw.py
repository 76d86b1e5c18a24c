"""Erase a contributor, or one route, from the home and every version, and train the affected models again."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.commands.rebuild import rebuild_and_say
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.defs.launch import launcher
from baton_assets.home.withdrawals import begin_withdrawal, new_bars
from baton_assets.versions import audit_process
from baton_assets.withdrawal.catching_up import named_by, take_in_notice
from baton_assets.withdrawal.finishing import finish_withdrawals
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.notice import read_notice
from baton_assets.withdrawal.receipt import receipt
from baton_assets.withdrawal.revisions import out_of_reach
from baton_assets.withdrawal.scope import find_scope
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.wording import counted

app = typer.Typer()


@app.command()
def withdraw(
    who: Annotated[
        str | None,
        typer.Argument(metavar="WHO", help="A device id, a name or a pseudonym; a route's id; or a folder."),
    ] = None,
    route: Annotated[
        str | None, typer.Option(metavar="ROUTE", help="Only this route of theirs: its name or its route_id.")
    ] = None,
    notice: Annotated[
        Path | None, typer.Option(metavar="FILE", help="After a restore: apply this later withdrawal notice instead.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase. Without it, only show what would go.")] = False,
    home: HomeOption = None,
) -> None:
    if (who is None) == (notice is None) or (notice and route):
        raise UsageError("give either WHO or --notice FILE")
    opened, told = open_home(home), read_notice(notice) if notice else None
    named = named_by(opened, told) if told else find_named(opened, who or "", route)
    scope = find_scope(opened, named) if named else None
    refusals = len(new_bars(opened, told.refusals)) if told else 0
    if refusals:
        what = f"{counted(refusals, 'refusal')} of consent, which this home did not know of"
        print(f"Recording {what}." if yes else f"With --yes, it records {what}.")
    if scope is None:
        print("It holds no new withdrawal." if refusals else "Already withdrawn.")
        if told and refusals and yes:
            take_in_notice(opened, told)
            finish_withdrawals(opened)
    elif not yes:
        print(f"This would be erased; nothing has been. Add --yes to erase it.\n{receipt(scope)}")
    else:
        # The receipt comes first: if the erasure is cut off, the next command finishes it and can't print one.
        print(f"Withdrawal receipt. It is not stored, so keep it if you need it.\n{receipt(scope)}", flush=True)
        if told:
            take_in_notice(opened, told)
        begin_withdrawal(opened, scope.devices, scope.route_ids, scope.drives)
        if scope.versions:
            audit_process.prepare()
        # Dagster's storage may be damaged, and that must not hold up an erasure.
        with suppress(BatonError), launcher(opened) as launch:
            launch.run("withdraw")
        finish_withdrawals(opened)
        print("Erased from the home" + (", but for what is named below." if out_of_reach(opened) else "."), flush=True)
    if yes:
        rebuild_and_say(opened)
        if away := out_of_reach(opened):
            raise BatonError(f"not erased yet from {', '.join(away)}: its link leads nowhere. Bring its disk back")
