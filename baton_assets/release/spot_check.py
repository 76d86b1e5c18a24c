"""Blurring a release's video, and the spot check that the maintainer signs off before any of it leaves the home."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from tqdm import tqdm

from baton_assets.corpus.cameras import file_segments
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.home.guard import require_unchanged
from baton_assets.recordings.source import SourceFile, Video
from baton_assets.release.boxes import Cut, boxes_in_force, check_rows, file_cut, store_boxes, video_name
from baton_assets.release.request import Request
from baton_assets.release.review import Shown, review_page
from baton_assets.support.digests import digest
from baton_assets.video.blur_boxes import BLUR_VERSION, read_box_rows
from baton_assets.video.reading import VideoError
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import read_table, sha256, write_table, write_text
from baton_models.support.wording import counted

if TYPE_CHECKING:
    from baton_assets.video.detector import Detector


@dataclass(frozen=True)
class Clip:
    route: DecodedRoute
    video: Video
    blurred: Path
    """Under the route's folder, with its contact sheet beside it."""

    @property
    def name(self) -> str:
        return f"{video_name(self.route, self.video.role, self.video.segment)}.mp4"


@dataclass(frozen=True)
class SpotCheck:
    clips: list[Clip]
    code: str
    """Stands for exactly these videos going to this recipient, so a sign-off can't carry over to anything else."""
    page: Path


def prepare(home: Home, info: VersionInfo, routes: Sequence[DecodedRoute], request: Request) -> SpotCheck:
    """Blur what has not been blurred yet, and write the page to look through."""
    wanted = [(route, video) for route in routes for video in _videos(route, request)]
    if request.video and not wanted:
        raise UsageError(f"--video: no route of {info.name} has road video")
    version, cuts = VersionFolder(home.versions / info.name), [_cut(route, video) for route, video in wanted]
    drawn = check_rows(read_box_rows(request.patches) if request.patches else [], {cut.name: cut for cut in cuts})
    with home.writing():
        require_unchanged(home, info)
        store_boxes(version, drawn)
    detector = cache(load_detector)
    clips = [
        _blur(version, info, cut, video, detector)
        for cut, (_, video) in zip(tqdm(cuts, "blur", unit="video", leave=False, disable=None), wanted, strict=True)
    ]
    with home.writing():
        require_unchanged(home, info)
        asked = (info.name, info.revision, request.tier, request.recipient, request.purpose)
        request_digest = digest(*asked, [route.route_id for route in routes])
        code = digest(request_digest, [sha256(clip.blurred) for clip in clips])
        page = version.runs / "spot_checks" / f"{request_digest}.html"
        title = f"{info.name}, {request.tier} tier, {counted(len(routes), 'route')}"
        write_text(page, review_page(title, list(map(_shown, clips)), f"--sign-off {code}"))
    return SpotCheck(clips, code, page)


def copy_video(clips: Sequence[Clip], release: Path) -> None:
    """With each route's frame times, by which its video is placed on the signals' clock."""
    (release / "video").mkdir()
    by_route: dict[str, list[Clip]] = {}
    for clip in clips:
        shutil.copyfile(clip.blurred, release / "video" / clip.name)
        by_route.setdefault(clip.route.route_id, []).append(clip)
    for route_id, own in by_route.items():
        roles = pl.col("role").is_in([clip.video.role for clip in own])
        frames = read_table(own[0].route.file("frame_times")).filter(roles)
        write_table(
            release / "video" / f"{route_id}-frames.parquet",
            frames.select(pl.lit(route_id).alias("route_id"), pl.all()),
        )


def _source_file(route: DecodedRoute, video: Video) -> SourceFile:
    return next(file for file in route.source.files if (file.role, file.segment) == (video.role, video.segment))


def _cut(route: DecodedRoute, video: Video) -> Cut:
    file = _source_file(route, video)
    try:
        return file_cut(route, file)
    except VideoError as error:
        raise BatonError(f"{file.label}: {error}") from None


def _videos(route: DecodedRoute, request: Request) -> list[Video]:
    """Every camera for the restricted tier; else each segment's smallest road video."""
    videos = sorted(route.facts.decoded.videos, key=lambda video: (video.role, video.segment))
    if request.tier == "restricted":
        return videos
    # In this order qcamera comes last, and so wins.
    smallest = {video.segment: video for video in videos if video.camera == "road"}
    return [smallest[segment] for segment in sorted(smallest)]


def load_detector() -> "Detector":
    """Only a release with video that is not blurred yet needs torch."""
    from baton_assets.video import detector

    return detector.load_detector()


def _blur(
    version: VersionFolder, info: VersionInfo, cut: Cut, video: Video, detector: Callable[[], "Detector"]
) -> Clip:
    from baton_assets.video.blur import blur_video

    route = cut.route
    with route.home.writing():
        require_unchanged(route.home, info)
        file, on_the_right = _source_file(route, video), route.facts.decoded.right_hand_drive
        boxes = boxes_in_force(version, cut)
        made_from = digest(BLUR_VERSION, file.size, file.mtime_ns, on_the_right, boxes)
        out = route.path / "blurred" / f"{video.role}-{video.segment}-{made_from}.mp4"
        if not out.exists():
            # A long video must not keep a withdrawal waiting.
            def give_way(_: int) -> None:
                require_unchanged(route.home, info)

            (segment,), sheet = file_segments(route, [file]), out.with_suffix(".png")
            logged = max(segment.logged_s) + 1 if segment.logged_s else None
            with segment.open() as content:
                try:
                    done = blur_video(
                        content, out, video.camera, detector(), on_the_right, boxes, sheet, give_way, logged
                    )
                except VideoError as error:
                    raise BatonError(f"{file.label}: {error}") from None
            if done.damaged:
                segment.on_damage()
    return Clip(route, video, out)


def _shown(clip: Clip) -> Shown:
    """The page lies in versions/NAME/runs/spot_checks/, four folders below the home."""
    file = Path("../../../..") / clip.blurred.relative_to(clip.route.home.path)
    return Shown(clip.name, clip.video.camera, str(file), str(file.with_suffix(".png")))
