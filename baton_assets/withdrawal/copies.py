"""Holding a researcher's copy, of a release or an export, against a withdrawal notice."""

import re
from pathlib import Path

from baton_assets.protocol.authors_layout import read_record
from baton_assets.release.contents import whole_name
from baton_assets.support.verification import Verdict, files_in, verify
from baton_assets.withdrawal.documents import erase_and_describe
from baton_assets.withdrawal.export_folder import erase_from_export
from baton_assets.withdrawal.notice import Notice
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError


def withdrawn_in(copy: Path, notice: Notice) -> list[str]:
    """The notice's routes that the copy lists, or has a file of."""
    try:
        record = read_record(copy)
        held = set(record.routes if record else VersionFolder(copy).routes()["route_id"])
    except (OSError, ValueError) as error:
        raise BatonError(
            f"{copy} does not say which routes it holds ({error}): delete it, and fetch it again"
        ) from None
    held.update(*map(_routes_named, files_in(copy)))
    return sorted(held.intersection(notice.routes))


def erase_from_copy(copy: Path, notice: Notice, before: Verdict) -> Verdict | None:
    """How the copy stands afterwards; None if there was nothing to do. An erasure that was cut off is finished."""
    revision, resumed = notice.revisions.get(_name(copy)), False
    if record := read_record(copy):
        if not erase_from_export(copy, record, notice.routes, revision):
            return None
    else:
        info = VersionFolder(copy).stored_info()
        if not ((resumed := info.withdrawal_pending) or withdrawn_in(copy, notice)):
            return None
        erase_and_describe(VersionFolder(copy), notice.routes, revision=revision and max(revision, info.revision))
    # Erasing writes the checksums anew, which must not hide what was wrong before.
    earlier = [] if resumed else [fault for fault in before.faults if not _routes_named(fault[1]) & set(notice.routes)]
    after = verify(copy)
    return Verdict(after.files, list(dict.fromkeys([*earlier, *after.faults])))


def _routes_named(file: str) -> set[str]:
    return set(re.findall("r[0-9a-f]{16}", file))


def _name(copy: Path) -> str:
    record = read_record(copy)
    return record.version if record else whole_name(VersionFolder(copy).stored_info())
