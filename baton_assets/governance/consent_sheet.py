"""Reading consent records from a spreadsheet's CSV."""

import re
from datetime import date, datetime, timedelta
from pathlib import Path

from dateutil import parser

from baton_assets.governance.consent import Consent
from baton_models.errors import BatonError
from baton_models.sheets import read_sheet

_SPELLINGS = {
    "device": ("device", "device_id", "dongle_id", "dongle"),
    "basis": ("basis",),
    "contributor": ("contributor", "person", "name"),
    "date": ("date", "given_on", "consent_date"),
    "consent": ("consent", "consented"),
}
_YES = {"yes", "y", "true", "1", "x", "given", "granted", "agreed"}
_NO = {"no", "n", "false", "0", "none", "n/a", "-", "declined", "refused", "withdrawn", "revoked", "pending"}
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def read_consents(file: Path) -> tuple[list[Consent], int]:
    """The consents, and the number of rows that decline."""
    rows = _rows(file)
    day_first = _day_first(file, [row["date"] for row in rows if row.get("date")])
    consents = []
    for row in rows:
        device, basis, answer = row["device"], row.get("basis"), (row.get("consent", "yes") or "no").casefold()
        if answer in _NO or (basis or "").casefold() in _NO:
            continue
        if not device or re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", device):
            raise BatonError(
                f"{file}: a row's device is {device or 'empty'}; format that column as text, and fill it in"
            )
        if answer not in _YES or not basis:
            raise BatonError(
                f"{file}: {device} has " + (f"consent {answer!r}: write yes or no" if basis else "no basis")
            )
        given_on = _day(file, row["date"], day_first) if row.get("date") else None
        consents.append(Consent(device, basis, given_on, row.get("contributor")))
    return consents, len(rows) - len(consents)


def _rows(file: Path) -> list[dict[str, str]]:
    spellings = [spelling for known in _SPELLINGS.values() for spelling in known]
    sheet = read_sheet(file, ["basis"], [spelling for spelling in spellings if spelling != "basis"])
    names = {
        name: found[0] for name, known in _SPELLINGS.items() if (found := [s for s in known if s in sheet.columns])
    }
    if "device" not in names:
        raise BatonError(f"{file}: it has no column called {' or '.join(_SPELLINGS['device'])}")
    return sheet.select(**names).to_dicts()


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
