"""Reading consent records from a spreadsheet's CSV."""

import re
from datetime import date, datetime, timedelta
from pathlib import Path

from dateutil import parser

from baton_assets.home.consent import Consent, normal
from baton_models.support.errors import BatonError
from baton_models.support.sheets import read_sheet

_SPELLINGS = {
    "device": ("device", "device_id", "dongle_id", "dongle"),
    "basis": ("basis",),
    "contributor": ("contributor", "person", "name"),
    "date": ("date", "given_on", "consent_date"),
}
_YES = {"yes", "y", "true", "1", "x", "given", "granted", "agreed"}
_REFUSALS = {"no", "declined", "refused", "withdrawn", "revoked", "pending"}
_NO = {*_REFUSALS, "n", "false", "0", "none", "n/a", "-"}
_NOBODY = {"", "-", "--", "?", "n/a", "na", "none", "null", "unknown", "anonymous", "anon", "tbd"}
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def read_consents(file: Path) -> tuple[list[Consent], int]:
    """The consents, and the number of rows that decline. Whatever could be read as a refusal is not a consent."""
    rows = _rows(file)
    day_first = _day_first(file, [row["date"] for row in rows if row.get("date")])
    consents, declined = [], set()
    for row in rows:
        device = (row["device"] or "").lstrip("'")
        if _declines(file, row):
            declined.add(normal(device))
            continue
        if not device or re.search(r"[,;]|^\d([.]\d+)?[eE]\+\d+$", device):
            raise BatonError(f"{file}: a row's device is {device or 'empty'}; give one id, in a column of text")
        if not row["basis"]:
            raise BatonError(f"{file}: {device} has no basis")
        given_on = _day(file, row["date"], day_first) if row.get("date") else None
        person = row.get("contributor") or ""
        consents.append(Consent(device, row["basis"], given_on, None if normal(person) in _NOBODY else person))
    _check_agreement(file, consents, declined)
    return consents, len(rows) - len(consents)


def _rows(file: Path) -> list[dict[str, str]]:
    spellings = [spelling for known in _SPELLINGS.values() for spelling in known]
    sheet = read_sheet(file, ["basis"], spellings, others=True)
    names = {found[0]: name for name, known in _SPELLINGS.items() if (found := [s for s in known if s in sheet])}
    if "device" not in names.values():
        raise BatonError(f"{file}: it has no column called {' or '.join(_SPELLINGS['device'])}")
    return sheet.rename(names).to_dicts()


def _declines(file: Path, row: dict[str, str]) -> bool:
    cells = {column: normal(cell or "") for column, cell in row.items()}
    answers = {column: cell for column, cell in cells.items() if re.search("(?i)consent|agree|permission", column)}
    if cells["basis"] in _NO or any(cell in _NO or not cell for cell in answers.values()):
        return True
    for column, cell in cells.items():
        unclear = cell not in _YES if column in answers else cell in _REFUSALS and column not in _SPELLINGS
        if unclear:
            advice = "write yes or no" if column in answers else "put yes or no in a column called consent instead"
            raise BatonError(f"{file}: {row['device']} has {cell!r} under {column}: {advice}")
    return False


def _check_agreement(file: Path, consents: list[Consent], declined: set[str]) -> None:
    people: dict[str, str] = {}
    for consent in consents:
        device, person = normal(consent.device), normal(consent.person or "")
        if device in declined:
            raise BatonError(f"{file}: {consent.device} consents in one row and declines in another")
        if person and people.setdefault(device, person) != person:
            raise BatonError(f"{file}: {consent.device} stands under two contributors, who would become one")


def _day_first(file: Path, texts: list[str]) -> bool:
    """One date such as 25/03/2026 settles the order for the whole file. Without one, 01/02/2026 could be either."""
    pairs = {text: (int(m[1]), int(m[2])) for text in texts if (m := re.match(r"(\d\d?)[/.-](\d\d?)[/.-]\d", text))}
    day_first, month_first = (any(pair[place] > 12 for pair in pairs.values()) for place in (0, 1))
    unclear = [text for text, (first, second) in pairs.items() if first != second]
    if unclear and day_first == month_first:
        raise BatonError(f"{file}: the date {unclear[0]} could have the day or the month first; write it as YYYY-MM-DD")
    return day_first


def _day(file: Path, text: str, day_first: bool) -> date:
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(days=int(text[:5]))
    day_first = day_first and not re.match(r"\d{4}", text)
    try:
        # Two different defaults show up a date that lacks its day, month or year.
        days = {
            parser.parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 2))
        }
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1:
        raise BatonError(f"{file}: {text!r} is not a whole date; write it as YYYY-MM-DD")
    return days.pop()
