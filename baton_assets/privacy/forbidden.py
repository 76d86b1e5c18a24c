"""What must not leave the home, and how to find it in text."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from baton_assets.home.contributors import all_devices, plain_name
from baton_assets.home.folder import Home
from baton_assets.home.routes import all_routes
from baton_assets.privacy.terms import Tier

PSEUDONYM = re.compile(r"\b[rc][0-9a-f]{16}(?![0-9a-f])", re.IGNORECASE)
NEAR_DEG = 0.002
"""About 200 m."""
WALL_CLOCK_S = 1e9
"""No device stays on for thirty years, so a larger time is a date."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _NUMBERED_MONTH, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])", r"20[1-9]\d"
_START, _END = r"(?<![a-z0-9])", r"(?![a-z0-9])"
_DEVICE, _TIME = "something shaped like a device id", "a time of day"
_EVERY_TIER = {
    _DEVICE: rf"(?<![a-z0-9])(?<!\d\.)[0-9a-f]{{16}}{_END}",
    # A pseudonym has seventeen characters too.
    "a VIN": rf"{_START}(?![rc][0-9a-f]{{16}})(?=[a-z]*\d)(?=\d*[a-z])(?<!\d\.)[a-z0-9]{{17}}{_END}",
    "a coordinate": r"(?<![\d.])(?:[1-9]\d?\.\d{3,}°? ?[ns]?[,;/ ] *[-−+]?\d{1,3}"
    r"|\d\d?\.\d{3,}°? ?[ns]?[,;/ ] *[-−+]?[1-9]\d{0,2})"
    r"\.\d{3,}|\d° ?\d\d?['′]|\b(?:lat|latitude|lon|lng|longitude)\W{1,4}\d+\.\d\d",
    "a CAN payload": rf"{_START}(?:[0-9a-f]{{3,8}}#[0-9a-f]{{2,}}|(?:[0-9a-f]{{2}} ){{7}}[0-9a-f]{{2}}){_END}",
}
_PUBLIC_TIER = {
    "a source route's name": r"[0-9a-f]{8}--[0-9a-f]{10}",
    "a date": rf"(?<!\d){_YEAR}([-/._]){_NUMBERED_MONTH}\1{_DAY}(?!\d)|(?<!\d){_DAY}([-/.]){_DAY}(?:\2){_YEAR}(?!\d)"
    rf"|\b{_DAY}/{_DAY}/\d\d\b|\b{_DAY}(?:st|nd|rd|th)?[ -](?:of )?{_MONTH}\b|\b{_MONTH} {_DAY}(?:st|nd|rd|th)?\b"
    rf"|{_START}(?<!\d\.)(?:{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d|1[4-9]\d{{8}}(?:\d{{3}})*){_END}",
    "a heading": r"\b(?:heading|bearing)(?: of)?\W{1,4}\d",
}
_TYPED = {
    "a path": r"(?<![^\s\"'(=:])(?:~|/[a-z][\w.-]*)/[\w.-]+|\b[a-z]:\\\w+",
    "an e-mail address": r"[\w.+-]@[a-z][\w-]*\.[a-z]+",
    _TIME: r"(?<![\d:])(?:[01]\d|2[0-3]):[0-5]\d(?!\d)|(?<!\d)\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b",
}
"""Sought only in text that someone supplied: a licence may give its creator's address."""
_PATTERNS = {what: re.compile(pattern) for what, pattern in (_EVERY_TIER | _PUBLIC_TIER | _TYPED).items()}
_DECIMAL = re.compile(r"(?<![\d.])\d{1,3}\.\d{3,}(?!\.?\d| ?s\b)")

Box = tuple[tuple[float, float], tuple[float, float]]
"""The range of a route's latitudes, and of its longitudes."""


@dataclass(frozen=True)
class Forbidden:
    tier: Tier
    identifiers: list[str]
    """Names that can't be a word of Baton's own, and so are sought everywhere."""
    words: list[str]
    """Names such as `ann` or `test`. They are sought as whole words, and only in text that someone supplied."""
    boxes: dict[str, Box]

    @classmethod
    def of(cls, home: Home, tier: Tier, credited: Collection[str] = ()) -> "Forbidden":
        """`credited` are the people whom the release names on purpose; one of them may have driven too."""
        names = [name for device in all_devices(home) for name in (device.name, plain_name(device.name))]
        for route in all_routes(home):
            names += [route.source_path, route.name, route.name.partition("/")[0]]
        names += [str(home.path), *(file.read_text().strip() for file in home.path.glob("key"))]
        known = {name.casefold() for name in names}
        telling = {name for name in known if len(name) >= 8 and re.search(r"[\d/]", name) and not name.isdigit()}
        words = known - telling - {" ".join(name.casefold().split()) for name in credited}
        return cls(tier, sorted(telling), sorted(words), _boxes(home))

    def in_text(self, text: str, free: bool = False, weights: bool = False) -> list[str]:
        """What the text holds. `free` text was typed or logged; `weights` names a model by a hash like a device id."""
        text = text.casefold()
        known = pl.Series([text]).str.extract_many(self.identifiers).explode().drop_nulls().unique().sort().to_list()
        if free:
            known += [
                word for word in self.words if word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)
            ]
        found = [f"an identifier that the home knows ({name})" for name in known]
        allowed = [] if self.tier == "public" else [*_PUBLIC_TIER, _TIME]
        allowed += [*([] if free else _TYPED), *([_DEVICE] if weights else [])]
        for what, pattern in _PATTERNS.items():
            if what not in allowed and (match := pattern.search(text)) and match[0] not in known:
                found.append(f"{what} ({match[0]})")
        if free and not any(what.startswith("a coordinate") for what in found):
            found += [f"a coordinate ({number})" for number in _DECIMAL.findall(text) if self._visited(float(number))]
        return found

    def _visited(self, degrees: float) -> bool:
        ranges = (span for box in self.boxes.values() for span in box)
        return any(low - NEAR_DEG <= sign * degrees <= high + NEAR_DEG for low, high in ranges for sign in (1, -1))


def _boxes(home: Home) -> dict[str, Box]:
    routes = [(route.route_id, route.decoding) for route in all_routes(home) if route.decoding]
    files = {f"{home.route(route_id)}/{decoding}/gps.parquet": route_id for route_id, decoding in routes}
    if not (present := list(filter(os.path.exists, files))):
        return {}
    fixes = pl.scan_parquet(present, glob=False, hive_partitioning=False, include_file_paths="file")
    axes = pl.col("latitude", "longitude")
    spans = fixes.group_by("file").agg(axes.min(), axes.max().name.suffix("_max")).drop_nulls().collect()
    return {files[file]: ((south, north), (west, east)) for file, south, west, north, east in spans.rows()}
