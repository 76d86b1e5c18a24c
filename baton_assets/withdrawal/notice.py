"""The withdrawal notice: one file of pseudonyms that brings any copy of a version or of the home up to date."""

from pathlib import Path
from typing import Annotated, Literal

import xxhash
from pydantic import BaseModel, Field, ValidationError

from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import note_notice, revisions, times_barred
from baton_models.support.errors import UsageError

NOTICE = "withdrawal_notice.json"
MAX_BYTES = 1 << 27

Count = Annotated[int, Field(ge=1, lt=2**31)]


class Notice(BaseModel):
    """Each holds all that the one before it held. Its lists are sorted, so that they don't tell whose a route was."""

    kind: Literal["Baton withdrawal notice"] = "Baton withdrawal notice"
    use: str = "baton verify YOUR_COPY --notice THIS_FILE --purge"
    home: str | None = None
    """A pseudonym of the home's key. This and the last three fields are for a restored home; format 1 lacks them."""
    revisions: dict[str, Count]
    routes: list[Annotated[str, Field(pattern=r"^r[0-9a-f]{16}$")]]
    people: dict[Annotated[str, Field(pattern=r"^c[0-9a-f]{16}$")], Count] = {}
    """How often each has withdrawn."""
    marks: list[Annotated[str, Field(pattern=r"^[lm][0-9a-f]{16}$")]] = []
    """By these the withdrawn drives are known under any name."""
    refusals: dict[Annotated[str, Field(pattern=r"^n[0-9a-f]{16}$")], Count] = {}
    """How often each has said no on a consent sheet."""


def read_notice(file: Path) -> Notice:
    if not file.is_file() or file.stat().st_size > MAX_BYTES:
        raise UsageError(f"{file} is not a withdrawal notice: that is a file of under {MAX_BYTES >> 20} MiB")
    try:
        return Notice.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise UsageError(f"{file} is not a withdrawal notice: {cause}") from None


def own_notice_digest(home: Home) -> str | None:
    file = home.path / NOTICE
    return xxhash.xxh3_64_hexdigest(file.read_bytes()) if file.is_file() else None


def home_tag(home: Home) -> str:
    return home.pseudonym("h")


def issue_notice(home: Home) -> None:
    """It follows from the ledger, so an earlier one that is lost is no loss."""
    barred = times_barred(home)
    notice = Notice(
        home=home_tag(home),
        revisions=revisions(home),
        routes=[one for one in barred if one[0] == "r"],
        people={one: times for one, times in barred.items() if one[0] == "c"},
        marks=[one for one in barred if one[0] in "lm"],
        refusals={one: times for one, times in barred.items() if one[0] == "n"},
    )
    scratch = home.path / "locks" / "notice.partial"
    scratch.write_text(notice.model_dump_json(indent=2) + "\n")
    scratch.replace(home.path / NOTICE)
    note_notice(home, own_notice_digest(home) or "")
