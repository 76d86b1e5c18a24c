"""Holding a researcher's copy, of a release or an export, against a withdrawal notice."""

import re
from pathlib import Path

from baton_assets.authors.layout import read_record
from baton_assets.authors.purging import purge_export
from baton_assets.release.contents import whole_name
from baton_assets.release.notice import Notice
from baton_assets.release.refreshing import purge_whole
from baton_assets.release.verification import files_in
from baton_models.errors import BatonError
from baton_models.folder import VersionFolder


def withdrawn_in(copy: Path, notice: Notice) -> list[str]:
    """The notice's routes that the copy lists, or has a file of."""
    try:
        record = read_record(copy)
        held = set(record.routes if record else VersionFolder(copy).routes()["route_id"])
    except (OSError, ValueError) as error:
        raise BatonError(
            f"{copy} does not say which routes it holds ({error}): delete it, and fetch it again"
        ) from None
    held.update(route_id for name in files_in(copy) for route_id in re.findall("r[0-9a-f]{16}", name))
    return sorted(held.intersection(notice.routes))


def purge_copy(copy: Path, notice: Notice) -> bool:
    """Whether there was anything to do. A purge that was cut off is finished."""
    revision = notice.revisions.get(_name(copy))
    if record := read_record(copy):
        return purge_export(copy, record, notice.routes, revision)
    folder = VersionFolder(copy)
    info = folder.stored_info()
    if not (info.withdrawal_pending or withdrawn_in(copy, notice)):
        return False
    purge_whole(folder, notice.routes, revision=revision and max(revision, info.revision))
    return True


def _name(copy: Path) -> str:
    record = read_record(copy)
    return record.version if record else whole_name(VersionFolder(copy).stored_info())
