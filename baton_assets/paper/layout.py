"""From a sheet's values to tables of text, which the page and the LaTeX both show."""

from collections.abc import Iterator

from baton_assets.paper.sheets import ALL, CONTINUOUS, Entry, Sheet
from baton_assets.report.blocks import Cell, Table, hours_text
from baton_models.metrics.presentation import TITLES

_TITLES = TITLES | {
    "auprc_difference": "difference",
    "event_recall": "caught",
    "median_lead_s": "median lead, s",
    "event_recall_val": "caught, from val",
}
_FORMS = {
    **dict.fromkeys(("count", "events"), ",.0f"),
    **dict.fromkeys(("minutes", "median_lead_s"), ",.1f"),
    **dict.fromkeys(("event_recall", "event_recall_val"), ".0%"),
    "share": ".1%",
    "auprc_difference": "+.3f",
}
_MOST_ON_A_PHONE, _MOST_IN_A_CARD = 3, 6
"""Columns. With more, a table's rows are stacked on a narrow screen; and it takes the page's whole width."""


def why_blank(sheet: Sheet) -> str | None:
    """For a sheet with no figure at all, the reasons, which then stand in for its tables."""
    if any(one.value is not None or one.published is not None for one in sheet.entries):
        return None
    return f"Empty: {'; '.join(dict.fromkeys(str(one.why) for one in sheet.entries))}."


def tables(sheet: Sheet, caption: str) -> Iterator[Table]:
    """A table for each column, with its metrics side by side. If cells have one metric, a table for each sampling."""
    if len({(one.row, one.column) for one in sheet.entries}) == len(sheet.entries):
        for suffix in ("", CONTINUOUS):
            chosen = (one for one in sheet.entries if one.column.endswith(CONTINUOUS) == bool(suffix))
            if own := {(one.row, one.column.removesuffix(CONTINUOUS)): one for one in chosen}:
                yield _table(sheet.title + suffix, caption, own)
        return
    for column in dict.fromkeys(one.column for one in sheet.entries):
        own = {(one.row, _TITLES.get(one.metric, one.metric)): one for one in sheet.entries if one.column == column}
        yield _table(column, caption, own)


def _table(title: str, caption: str, entries: dict[tuple[str, str], Entry]) -> Table:
    labels, names = (list(dict.fromkeys(key[axis] for key in entries)) for axis in (0, 1))
    compared = {name for (_, name), one in entries.items() if one.published is not None}
    columns = [(name, show) for name in names for show in ((_ours, _theirs) if name in compared else (_ours,))]
    header = ["", *("published" if show is _theirs else "ours" if name == ALL else name for name, show in columns)]
    rows = [[Cell(label), *(show(entries.get((label, name))) for name, show in columns)] for label in labels]
    return Table(
        title, caption, header, rows, wide=len(header) > _MOST_IN_A_CARD, stacked=len(header) > _MOST_ON_A_PHONE
    )


def _text(metric: str, value: float) -> str:
    return hours_text(value) if metric == "hours" else format(value, _FORMS.get(metric, ".3f"))


def _ours(entry: Entry | None) -> Cell:
    if entry is None:
        return Cell("")
    if entry.value is None:
        return Cell("–", reason=entry.why)
    if entry.low is None or entry.high is None:
        return Cell(_text(entry.metric, entry.value), reason=entry.why)
    between = " to " if entry.metric == "auprc_difference" else "–"
    interval = between.join(_text(entry.metric, end) for end in (entry.low, entry.high))
    return Cell(_text(entry.metric, entry.value), interval)


def _theirs(entry: Entry | None) -> Cell:
    if entry is None or entry.published is None:
        return Cell("")
    text = format(entry.published, "%" if entry.metric == "share" else ",")
    if entry.agrees is None or entry.value is None:
        return Cell(text)
    if entry.agrees:
        return Cell(text, "same" if entry.low is None else "within", status="passed")
    gap = entry.value - float(entry.published)
    by = f"ours {'-' if gap < 0 else '+'}{_text(entry.metric, abs(gap))}"
    return Cell(text, by if entry.low is None else "outside", status="failed")
