"""The withdrawal notice: one file, with pseudonyms only, that brings any copy of any version up to date."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from baton_assets.home.folder import Home
from baton_assets.home.versions import published
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.files import write_text

NOTICE = "withdrawal_notice.json"
MAX_BYTES = 1 << 24


class Notice(BaseModel):
    kind: Literal["Baton withdrawal notice"] = "Baton withdrawal notice"
    use: str = "baton verify YOUR_COPY --notice THIS_FILE --purge"
    revisions: dict[str, int]
    """Each version's present revision."""
    routes: list[Annotated[str, Field(pattern=r"^r[0-9a-f]{16}$")]]
    """Every route that was ever withdrawn, in an order that doesn't tell whose they were."""


def read_notice(file: Path) -> Notice:
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        raise UsageError(f"{file} is not a withdrawal notice: that is a file of under {MAX_BYTES >> 20} MiB")
    try:
        return Notice.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise UsageError(f"{file} is not a withdrawal notice: {cause}") from None


def issue_notice(home: Home) -> None:
    """Call it once the versions are purged. It follows from the ledger, so an earlier one that is lost is no loss."""
    revisions = {name: VersionFolder(home.versions / name).stored_info().revision for name in published(home)}
    if any(revision > 1 for revision in revisions.values()):
        routes = home.ledger.column("SELECT pseudonym FROM barred WHERE pseudonym LIKE 'r%' ORDER BY pseudonym")
        write_text(home.path / NOTICE, Notice(revisions=revisions, routes=routes).model_dump_json(indent=2) + "\n")
