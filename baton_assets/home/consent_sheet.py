"""Reading consent records from a spreadsheet's CSV."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Literal

import polars as pl
from dateutil import parser

from baton_assets.home.consent import NO, NOT_YET, Consent
from baton_assets.home.contributors import normal
from baton_models.support.errors import BatonError
from baton_models.support.sheets import column_key, read_sheet

Answer = Literal["yes", "no", "none"]

_SPELLINGS = {
    "device": ("device", "device_id", "dongle_id", "dongle"),
    "basis": ("basis",),
    "contributor": ("contributor", "person"),
    "date": ("date", "given_on", "consent_date"),
}
# Both are matched against a column's letters alone, so that `Opt-out` and `OptOut` are one.
_ASKS_CONSENT = re.compile(
    "(has|gave|gives|given|data|research|informed|form)*(consent(s|ed)?|agree[sd]?|permission|signed)"
    "(given|granted|received|obtained|signed|form|to|for|use|data|release|research|sharing|share|publish|yesno|yn)*"
)
_ASKS_WITHDRAWAL = re.compile(
    "(has|consent|date)*(withdrawn|withdrew|withdrawal|revoked|declined|refused|opt(ed)?out)(consent|on|at|date)*"
)
_YES = {"yes", "y", "true", "1", "x", "given", "granted", "agreed", "signed"}
_SAYS_NO = re.compile(r"\b(withdr[ae]w|revo[kc]|declin|refus|denied|rescind|cancel|opt\w*[- ]?out|no consent)")
_SAYS_NOT_YET = re.compile(r"\b(not|no(?!\W*\d)|never|un(signed|known)|pending|await\w*|waiting|missing|expired)\b|\?")
_NOBODY = {"anonymous", "anon", "driver", "user", "contributor", "participant", "redacted", "private", "test"}
_SPREADSHEET_EPOCH = date(1899, 12, 30)


@dataclass
class Sheet:
    consents: list[Consent] = field(default_factory=list)
    refusing: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)


def read_consents(file: Path, ignored: Collection[str] = ()) -> Sheet:
    """Only a plain yes is a consent. A column that Baton doesn't know could say otherwise, so it must be `ignored`."""
    rows, sheet = _rows(file, ignored), Sheet()
    day_first = _day_first(file, [row["date"] for row in rows if row.get("date")])
    for row in rows:
        person = None if names_nobody(row.get("contributor") or "") else row["contributor"]
        row["device"] = (row["device"] or person or "").lstrip("'")
        device, answer = row["device"], _answer(file, row)
        if not device and answer == "none":
            continue
        if not device or (device != person and _is_garbled(normal(device))):
            raise BatonError(f"{file}: a row's device is {device or 'empty'}; give one id, in a column of text")
        if answer == "yes":
            given_on = _day(file, row["date"], day_first) if row.get("date") else None
            sheet.consents.append(Consent(device, row["basis"], given_on, person))
        elif answer == "no":
            # A no is the person's, so it also holds the drives that are filed under their name.
            sheet.refusing += dict.fromkeys([device, person or device])
        else:
            sheet.unanswered.append(device)
    _check_agreement(file, sheet)
    return sheet


def _is_garbled(device: str) -> bool:
    """A list, a number in a spreadsheet's notation, or an id with more around it, such as its route's name."""
    return bool(re.search(r"[,;]|^\d([.]\d+)?e\+\d+$|[0-9a-f]{16}", re.sub("^[cr]?[0-9a-f]{16}$", "", device)))


def names_nobody(text: str) -> bool:
    """A stand-in such as `not given` must not make one person of all who stand under it."""
    name = normal(text)
    return name in NOT_YET | NO | _NOBODY or bool(re.search(r"^(not|no|name) |^un(named|known)|withheld|\?", name))


def _rows(file: Path, ignored: Collection[str]) -> list[dict[str, str]]:
    spellings = [spelling for known in _SPELLINGS.values() for spelling in known]
    sheet = read_sheet(file, ["basis"], spellings, others=True)
    waived = set(map(column_key, ignored))
    sheet = sheet.drop(name for name in sheet.columns if column_key(name) in waived - {"basis"})
    names = {found[0]: name for name, known in _SPELLINGS.items() if (found := [s for s in known if s in sheet])}
    if "device" not in names.values():
        raise BatonError(f"{file}: it has no column called {' or '.join(_SPELLINGS['device'])}")
    others = [column.name for column in sheet if column.name not in names and not _is_question(column.name)]
    if unknown := [name for name in others if _says_something(sheet[name])]:
        raise BatonError(
            f"{file}: Baton doesn't know what these columns mean: {', '.join(map(repr, unknown))}. If one gives the "
            "answer, call it `consent` or `withdrawn`; if it names the person, `contributor`; and if it has no bearing "
            "on consent, give --ignore-column NAME"
        )
    return sheet.drop(others).rename(names).to_dicts()


def _says_something(column: pl.Series) -> bool:
    """An empty column does not, and neither do the row numbers that pandas and R write without a heading."""
    numbers = [[str(first + row) for row in range(len(column))] for first in (0, 1)]
    return column.is_not_null().any() and not (column.name == "column 1" and column.to_list() in numbers)


def _is_question(column: str) -> bool:
    return any(question.fullmatch(column_key(column)) for question in (_ASKS_CONSENT, _ASKS_WITHDRAWAL))


def _answer(file: Path, row: dict[str, str]) -> Answer:
    """A no anywhere in the row outweighs all else, and a yes needs every question answered."""
    basis = normal(row["basis"] or "")
    answers = {_to_question(file, row, column) for column in row if _is_question(column)}
    if "no" in answers or basis in NO or _SAYS_NO.search(basis):
        return "no"
    if not basis and "none" not in answers:
        raise BatonError(f"{file}: {row['device']} has no basis")
    return "none" if "none" in answers or basis in NOT_YET or _SAYS_NOT_YET.search(basis) else "yes"


def _to_question(file: Path, row: dict[str, str], column: str) -> Answer:
    cell = normal(row[column] or "")
    if _ASKS_WITHDRAWAL.fullmatch(column_key(column)):
        if cell in ("?", "pending", "unknown", "tbd"):
            return "none"
        return "yes" if cell in NOT_YET | {"no", "n", "false", "0"} else "no"
    if cell not in _YES | NO | NOT_YET:
        raise BatonError(f"{file}: {row['device']} has {cell!r} under {column}: write yes or no")
    return "yes" if cell in _YES else "no" if cell in NO else "none"


def _check_agreement(file: Path, sheet: Sheet) -> None:
    people: dict[str, str] = {}
    declined = set(map(normal, (*sheet.refusing, *sheet.unanswered)))
    for consent in sheet.consents:
        device, person = normal(consent.device), normal(consent.person or "")
        if device in declined or person in declined:
            who = consent.device if device in declined else consent.person
            raise BatonError(f"{file}: {who} consents in one row and declines in another")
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
