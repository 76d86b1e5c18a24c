"""Giving drawn windows their blurred road clips, which are kept so that a stopped draw resumes.

runs/annotation/clips/CLIP.mp4        blurred
runs/annotation/sheets/CLIP.png       its contact sheet, for the spot check
runs/annotation/digests/CLIP          what it was blurred with
runs/annotation/check-KIT.html        a kit's contact sheets on one page
"""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import polars as pl
from tqdm import tqdm

from baton_assets.corpus.cameras import camera_segments
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.recordings.source import RecordingError
from baton_assets.release.boxes import boxes_in_force, check_rows, clip_cut, store_boxes
from baton_assets.support.digests import digest
from baton_assets.video.blur_boxes import BLUR_VERSION, BoxRow
from baton_assets.video.sampling import Segment, frames_between
from baton_models.store.folder import VersionFolder
from baton_models.support.files import Guard, write_text


def annotation_folder(folder: VersionFolder) -> Path:
    return folder.runs / "annotation"


def clip_file(folder: VersionFolder, clip: str) -> Path:
    return annotation_folder(folder) / "clips" / f"{clip}.mp4"


def within_footage(windows: pl.DataFrame, segments: Mapping[str, Sequence[Segment]], length_s: float) -> pl.DataFrame:
    """The windows whose both ends lie in a filmed segment. A bundle's one video is taken to span its route."""
    spans = pl.DataFrame(
        [
            (
                route_id,
                *((min(one.logged_s.values()), max(one.logged_s.values())) if one.logged_s else (0, float("inf"))),
            )
            for route_id, own in segments.items()
            for one in own
        ],
        schema={"route_id": pl.String, "from_s": pl.Float64, "to_s": pl.Float64},
        orient="row",
    ).sort("from_s")
    for instant in (pl.col("end_s") - length_s, pl.col("end_s")):
        asked = windows.with_columns(at_s=instant + 0.1).sort("at_s")
        found = asked.join_asof(spans, left_on="at_s", right_on="from_s", by="route_id", check_sortedness=False)
        windows = found.filter(pl.col("at_s") <= pl.col("to_s") + 0.2).select(windows.columns)
    return windows


def road_segments(routes: Mapping[str, DecodedRoute]) -> dict[str, list[Segment]]:
    found = {}
    for route_id, route in routes.items():
        try:
            found[route_id] = camera_segments(route, "road")
        except RecordingError as error:
            print(f"baton: {route_id} is left out of the draw: {error}", file=sys.stderr)
    return {route_id: own for route_id, own in found.items() if own}


def film(
    folder: VersionFolder,
    drawn: pl.DataFrame,
    routes: Mapping[str, DecodedRoute],
    segments: Mapping[str, Sequence[Segment]],
    rows: Sequence[BoxRow],
    guard: Guard,
) -> list[str]:
    """Make the clips that are missing or have new boxes, and give those that turn out to have no footage."""
    from baton_assets.annotation.clips import write_clip
    from baton_assets.video import detector

    windows = drawn.select("clip", "route_id", "end_s").rows()
    cuts = {clip: clip_cut(routes[route_id], clip, end_s) for clip, route_id, end_s in windows}
    with guard():
        store_boxes(folder, check_rows(rows, cuts))
    detect, unfilmed = cache(detector.load_detector), []
    for clip, cut in tqdm(cuts.items(), "blurring", disable=None):
        file, digest_file = clip_file(folder, clip), annotation_folder(folder) / "digests" / clip
        with guard():
            boxes = boxes_in_force(folder, cut)
        if digest_file.exists() and file.exists() and digest_file.read_text() == digest(BLUR_VERSION, boxes):
            continue
        frames = frames_between(segments[cut.route.route_id], cut.start_s, cut.start_s + cut.length_s)
        loaded = detect()
        with guard():
            if write_clip(frames, cut, file, annotation_folder(folder) / "sheets" / f"{clip}.png", loaded, boxes):
                write_text(digest_file, digest(BLUR_VERSION, boxes))
            else:
                unfilmed.append(clip)
    return unfilmed
