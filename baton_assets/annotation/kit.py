"""Building a kit: a folder with index.html and clips/CLIP.mp4, and nothing else."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from baton_assets.annotation.draw import draw_clips
from baton_assets.annotation.filming import annotation_folder, clip_file, film, road_segments, within_footage
from baton_assets.annotation.page import kit_page
from baton_assets.corpus.cameras import frozen_routes
from baton_assets.home.guard import guard_of
from baton_assets.release.destination import move_into_place
from baton_assets.release.outputs import note_copy
from baton_assets.release.review import Shown, review_page
from baton_assets.support.digests import digest
from baton_assets.video.blur_boxes import BoxRow
from baton_models.loader.benchmark import Benchmark
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.files import Guard, link, scratch_folder, sha256, write_text


@dataclass(frozen=True)
class Kit:
    folder: VersionFolder
    path: Path
    drawn: pl.DataFrame
    """Its windows with their labels, which are for the maintainer's eyes only."""
    code: str | None
    """Stands for exactly these blurred clips, so a sign-off can't carry over to others. None without video."""
    guard: Guard

    @property
    def spot_check(self) -> Path:
        return annotation_folder(self.folder) / f"check-{self.path.name}.html"

    def is_signed_off(self, code: str | None) -> bool:
        """A kit without video needs no code."""
        return self.code in (None, (code or "").strip().lower())


def build_kit(folder: VersionFolder, count: int, seed: int, video: bool, boxes: Sequence[BoxRow]) -> Kit:
    guard, bench = guard_of(folder), Benchmark(folder.path)
    windows = bench.windows("action", part=None, scheme=None).select("window_id", "route_id", "end_s", "label")
    if video:
        drawn = _filmed(folder, windows, count, seed, boxes, guard)
    elif boxes:
        raise UsageError("--patches blurs video, and a kit drawn with --no-video has none")
    else:
        drawn = draw_clips(windows, count, seed, bench.info.recipe.windows.length_s)
    if drawn.is_empty():
        raise BatonError(f"{bench.info.name} has no action window{' with road video' * video} to draw")
    path = annotation_folder(folder) / f"kit-{count}-seed-{seed}{'' if video else '-no-video'}"
    with guard():
        files = [clip_file(folder, clip) for clip in sorted(drawn["clip"])] if video else []
        kit = Kit(folder, path, drawn, digest([*map(sha256, files)]) if video else None, guard)
        with scratch_folder(path) as scratch:
            write_text(scratch / "index.html", kit_page(folder, drawn.select("clip", "route_id", "end_s"), video))
            for file in files:
                (scratch / "clips").mkdir(exist_ok=True)
                link(file, scratch / "clips" / file.name)
            shutil.rmtree(path, ignore_errors=True)
            move_into_place(scratch, path)
        if kit.code:
            shown = [Shown(file.name, "road", f"clips/{file.name}", f"sheets/{file.stem}.png") for file in files]
            write_text(kit.spot_check, review_page("an annotation kit", shown, f"--out DIR --sign-off {kit.code}"))
    return kit


def send_kit(kit: Kit, out: Path, sign_off: str | None) -> bool:
    """Copy it out of the home, unless its video still waits for the maintainer's sign-off."""
    if not kit.is_signed_off(sign_off):
        return False
    with kit.guard():
        note_copy(kit.folder, out, "annotation", kit.drawn["route_id"])
        with scratch_folder(out) as scratch:
            shutil.copytree(kit.path, scratch, copy_function=shutil.copyfile, dirs_exist_ok=True)
            move_into_place(scratch, out)
    return True


def _filmed(
    folder: VersionFolder,
    windows: pl.DataFrame,
    count: int,
    seed: int,
    boxes: Sequence[BoxRow],
    guard: Guard,
) -> pl.DataFrame:
    info, segments = folder.info(), road_segments(routes := frozen_routes(folder))
    if not segments:
        raise BatonError(f"no road video of {info.name} is at hand; --no-video draws a kit of instrument traces alone")
    windows = within_footage(windows, segments, info.recipe.windows.length_s)
    drawn = draw_clips(windows, count, seed, info.recipe.windows.length_s)
    return drawn.filter(~pl.col("clip").is_in(film(folder, drawn, routes, segments, boxes, guard)))
