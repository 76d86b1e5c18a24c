"""Erasing withdrawn routes from a home. Every step can be run again, and the ledger's rows go last."""

from collections.abc import Sequence
from contextlib import suppress

from baton_assets.home import withdrawals
from baton_assets.home.contributors import all_devices, delete_devices, label_bar, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes, delete_routes, marks_of
from baton_assets.home.sources import sources_of, stored_sources
from baton_assets.home.withdrawals import Withdrawal
from baton_assets.withdrawal.catching_up import take_in_notice
from baton_assets.withdrawal.documents import erase_and_describe
from baton_assets.withdrawal.folder_search import folders_holding
from baton_assets.withdrawal.inbox import device_names, erase_barred
from baton_assets.withdrawal.notice import NOTICE, issue_notice, own_notice_digest, read_notice
from baton_assets.withdrawal.revisions import lagging, take_out_of_versions
from baton_assets.withdrawal.scope import routes_reached
from baton_assets.withdrawal.version_folder import delete_through_links
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.training.run_folder import stored_specs


def erase_all_due(home: Home) -> None:
    """Call it inside `home.erasing()`."""
    other_notice = own_notice_digest(home) != withdrawals.last_notice(home)
    if other_notice:
        # A restore over the home may have left a later notice there. One that is damaged is simply written again.
        with suppress(UsageError):
            take_in_notice(home, read_notice(home.path / NOTICE))
    pending = withdrawals.pending_withdrawals(home)
    devices = [device for one in pending for device in one.devices]
    route_ids = [route_id for one in pending for route_id in _bar_all_of(home, one)]
    if pending or other_notice:
        issue_notice(home)
    _erase_from_folders(home, walk=bool(pending) or other_notice)
    if pending:
        for folder in (home.drafts, *map(home.route, route_ids)):
            delete_through_links(folder, keep_top=folder == home.drafts)
    if pending or withdrawals.inbox_due(home):
        erase_barred(home, sources_of(home, route_ids), device_names(home, devices))
        withdrawals.note_inbox_due(home, False)
    if pending:
        _end(home, pending, devices, route_ids)


def _bar_all_of(home: Home, withdrawal: Withdrawal) -> list[str]:
    """Bar every name that its routes could come back under, take them out of the ledger's versions, and give them."""
    with home.ledger.transaction():
        route_ids = routes_reached(home, withdrawal.devices, withdrawal.route_ids)
        labels = {one.name for one in all_devices(home) if one.device_id in withdrawal.devices and one.kind == "label"}
        withdrawals.bar(home, [label_bar(home, plain_name(label)) for label in labels])
        stored, marks = stored_sources(home, route_ids), marks_of(home, route_ids)
        withdrawals.bar(home, route_ids)
        for route in all_routes(home, route_ids):
            ids = [route.route_id, *filter(None, [stored[route.route_id].identity])]
            of_label = [label_bar(home, one) for one in ids if route.label in labels]
            withdrawals.bar(home, [*ids, *of_label, *marks[route.route_id]])
        take_out_of_versions(home, route_ids)
    return route_ids


def _erase_from_folders(home: Home, walk: bool) -> None:
    """The ledger says which versions are due. Releases and copies of versions within the home are looked for."""
    gone = {one for one in withdrawals.barred(home) if one[0] == "r"}
    for name, revision in lagging(home).items():
        folder = VersionFolder(home.versions / name)
        # A run that is too damaged to say what it was is erased like the others, and not trained again.
        specs = stored_specs(folder.path, skip_damaged=True)
        withdrawals.note_rebuild(home, name, [spec.model_dump(mode="json") for spec in specs])
        erase_and_describe(folder, gone, home, revision)
    for folder in folders_holding(home, gone) if walk else ():
        erase_and_describe(folder, gone, home)


def _end(home: Home, pending: Sequence[Withdrawal], devices: Sequence[str], route_ids: Sequence[str]) -> None:
    home.flush()
    with home.ledger.transaction():
        delete_routes(home, route_ids)
        delete_devices(home, devices)
        for withdrawal in pending:
            withdrawals.end_withdrawal(home, withdrawal)
    home.ledger.compact()
