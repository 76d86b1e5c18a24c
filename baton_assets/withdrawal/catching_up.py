"""Bringing a home that was restored from a backup up to a later withdrawal notice."""

from baton_assets.home.contributors import all_devices, enter_refusal, refusal_bar
from baton_assets.home.folder import Home
from baton_assets.home.routes import routes_marked
from baton_assets.home.sources import stored_sources
from baton_assets.home.withdrawals import (
    begin_withdrawal,
    catch_up_bars,
    new_bars,
    note_notice_outdated,
    raise_revisions,
    times_barred,
)
from baton_assets.withdrawal.naming import Named
from baton_assets.withdrawal.notice import Notice, home_tag
from baton_assets.withdrawal.revisions import take_out_of_versions
from baton_assets.withdrawal.scope import routes_reached
from baton_models.support.errors import UsageError


def named_by(home: Home, notice: Notice) -> Named | None:
    """The people and routes of this home that the notice withdraws. None if it knows of them all."""
    if notice.home not in (None, home_tag(home)):
        raise UsageError("that notice comes from a home with another key, so its pseudonyms mean nothing here")
    if not (news := new_bars(home, _bars(notice))):
        return None
    devices = all_devices(home)
    people = {one.contributor_id for one in devices if one.device_id in news}
    routes = [one.route_id for one in stored_sources(home).values() if news & {one.route_id, one.identity}]
    theirs = [one.device_id for one in devices if one.contributor_id in people]
    return Named(theirs, [*routes, *routes_marked(home, news)], [])


def take_in_notice(home: Home, notice: Notice) -> None:
    """Enter its withdrawals and each no in the ledger. `finish_withdrawals` does the erasing."""
    with home.ledger.transaction():
        if named := named_by(home, notice):
            route_ids = routes_reached(home, named.devices, named.route_ids)
            withdrawn_here = {*route_ids, *(one for one in times_barred(home) if one[0] == "r")}
            # Where this home has withdrawn more than the notice knows, the notice's numbers describe other contents.
            ahead = not withdrawn_here <= set(notice.routes)
            take_out_of_versions(home, route_ids, {name: n + ahead for name, n in notice.revisions.items()})
            catch_up_bars(home, _bars(notice))
            begin_withdrawal(home, named.devices, route_ids)
        raise_revisions(home, notice.revisions)
        if refusals := new_bars(home, notice.refusals):
            catch_up_bars(home, notice.refusals)
            for device in all_devices(home):
                if refusal_bar(home, device.device_id) in refusals:
                    enter_refusal(home, device.device_id)
            note_notice_outdated(home)


def _bars(notice: Notice) -> dict[str, int]:
    return dict.fromkeys([*notice.routes, *notice.marks], 1) | notice.people
