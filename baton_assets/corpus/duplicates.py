"""Each second of a drive counts once, however many recordings hold it.

Of recordings that overlap, the one that is published keeps the shared seconds, else the fullest. Each of the others
gives only what is left of it, and is set aside as a copy if that is too little for a route.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.overlaps import Span, overlaps, set_overlaps
from baton_assets.home.routes import Route, all_routes, joined, marks_of, same_drives
from baton_assets.home.sources import stored_sources
from baton_assets.home.versions import Pinned, seniority
from baton_assets.recordings.drive_hashes import MOTION, timed_phrases
from baton_assets.recordings.source import ROUTE_NAME
from baton_models.schema.recipe import Recipe
from baton_models.support.files import read_table

_JITTER_S = 0.004
"""Less than half a step at 100 Hz. A span is widened by it, so that rounded times don't leave a row on each side."""


@dataclass
class _Recording:
    route: Route
    format: str
    marks: set[str]
    whole: DecodedRoute
    """With nothing left out."""

    @cached_property
    def spans(self) -> list[Span]:
        """On its recorded clock, as are all times here."""
        origin_s = self.whole.recorded_origin_s
        return [(one.start_s + origin_s, one.end_s + origin_s) for one in self.whole.stretches]

    @cached_property
    def phrases(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.route.decoding:
            return np.empty(0, np.int64), np.empty(0)
        rows = read_table(self.whole.file("vehicle_dynamics"), ["time_s", *MOTION])
        hashes, time_s = timed_phrases(rows["time_s"].to_numpy(), {name: rows[name].to_numpy() for name in MOTION})
        return hashes, time_s + self.whole.recorded_origin_s


def count_once(home: Home, route_ids: Collection[str]) -> list[str]:
    """Decide anew for the drives that these routes belong to. Give the routes whose left-out spans have changed."""
    changed = []
    for group in _may_overlap(home, route_ids):
        with home.writing(), home.lock("decodings", shared=True):
            before, recipe = overlaps(home, group), home.recipe()
            originals, left_out = _decide(_best_first(home, group, before, recipe), recipe)
            set_overlaps(home, group, originals, left_out)
        changed += [route_id for route_id in group if before.get(route_id) != left_out.get(route_id)]
    return sorted(changed)


def _may_overlap(home: Home, route_ids: Collection[str]) -> list[set[str]]:
    """Marks lie some seconds apart and can miss a short overlap, so the parts of one named drive are compared too."""
    named = defaultdict(set)
    for route in all_routes(home):
        if route.owner_kind == "device" and (drive := re.match(ROUTE_NAME, route.name)):
            named[route.device_id, drive[0]].add(route.route_id)
    parts = [one for one in named.values() if len(one) > 1]
    groups = joined([*same_drives(home, set(route_ids).union(*parts)), *parts])
    return [group for group in groups if not group.isdisjoint(route_ids)]


def _best_first(home: Home, group: set[str], left_out: Mapping[str, list[Span]], recipe: Recipe) -> list[_Recording]:
    """The order of arrival plays no part, and neither does what an earlier decision left out."""
    stored, marks, published = stored_sources(home, group), marks_of(home, group), seniority(home, group)

    def rank(one: _Recording) -> tuple[object, ...]:
        route, spans = one.route, left_out.get(one.route.route_id)
        as_entered = not spans and (route.duration_s is not None or not route.decoding)
        seconds = route.duration_s or 0 if as_entered else sum(end - start for start, end in one.spans)
        unusable = not route.consented, bool(route.failure or (route.faults and not spans))
        # A bundle holds no CAN, and often no video or GPS, so of two equally long recordings the raw one is kept.
        fullest = -round(seconds), one.format == "bundle", -(route.vehicle_rows or 0)
        return published.get(route.route_id, float("inf")), unusable, fullest, route.route_id

    return sorted(
        (
            _Recording(
                route,
                stored[route.route_id].source.format,
                marks[route.route_id],
                DecodedRoute(home, Pinned(route.route_id, route.decoding or ""), recipe),
            )
            for route in all_routes(home, group)
        ),
        key=rank,
    )


def _decide(ranked: list[_Recording], recipe: Recipe) -> tuple[dict[str, str], dict[str, list[Span]]]:
    """Each copy with its original, and each route that overlaps a better one with the spans that it leaves out."""
    kept: list[_Recording] = []
    originals, left_out = {}, {}
    for one in ranked:
        compared = ((other, _offset_s(other, one)) for other in kept)
        if better := [(other, offset) for other, offset in compared if offset is not None or other.marks & one.marks]:
            spans = _spans_in(better, one)
            if spans is None or _seconds_outside(one.spans, spans) < recipe.quality.min_duration_s:
                originals[one.route.route_id] = better[0][0].route.route_id
                continue
            left_out[one.route.route_id] = spans
        kept.append(one)
    return originals, left_out


def _spans_in(better: list[tuple[_Recording, float | None]], one: _Recording) -> list[Span] | None:
    """What the better recordings, each with its `_offset_s`, hold of this one. None if it is to be a copy as a whole.

    That is so where two people claim one drive, since its halves could then lie in two parts of a split.
    """
    routes = [one.route, *(other.route for other, _ in better)]
    usable = all(route.decoding and route.consented and not route.failure for route in routes)
    if not usable or len({route.contributor_id for route in routes}) > 1:
        return None
    spans: list[Span] = []
    for other, offset_s in better:
        if offset_s is None and one.format == other.format == "log":
            offset_s = 0.0  # Raw logs share the device's clock.
        if offset_s is None or one.marks <= other.marks:
            return None
        spans += [(start + offset_s - _JITTER_S, end + offset_s + _JITTER_S) for start, end in other.spans]
    first_s, last_s = (one.spans[0][0] - _JITTER_S, one.spans[-1][1] + _JITTER_S) if one.spans else (0, 0)
    inside = ((round(max(start, first_s), 3), round(min(end, last_s), 3)) for start, end in spans)
    return sorted((start, end) for start, end in inside if start < end) or None


def _offset_s(other: _Recording, one: _Recording) -> float | None:
    """What to add to the other's clock to get this one's, by the phrases of motion that both have. None without any."""
    _, theirs, ours = np.intersect1d(other.phrases[0], one.phrases[0], return_indices=True)
    return float(np.median(one.phrases[1][ours] - other.phrases[1][theirs])) if len(ours) else None


def _seconds_outside(spans: list[Span], left_out: list[Span]) -> float:
    def pieces(start: float, end: float) -> Iterator[float]:
        for cut_start, cut_end in left_out:
            yield max(0, min(cut_start, end) - start)
            start = max(start, cut_end)
        yield max(0, end - start)

    return sum(sum(pieces(*span)) for span in spans)
