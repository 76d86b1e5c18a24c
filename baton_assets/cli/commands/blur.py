"""Blur faces and number plates in a video, and strip its sound and metadata."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from tqdm import tqdm

from baton_assets.video.blur import blur_video
from baton_assets.video.blur_boxes import read_box_rows
from baton_assets.video.reading import VideoError, duration_s
from baton_models.support.errors import BatonError, UsageError

app = typer.Typer()


@app.command()
def blur(
    video: Annotated[Path, typer.Argument(help="A `.ts`, raw HEVC or MP4 file.", exists=True, dir_okay=False)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The MP4 to write; its contact sheet goes beside it.")],
    camera: Annotated[
        Literal["road", "cabin"],
        typer.Option(help="`road` blurs every face and plate; `cabin` every face but the driver's."),
    ] = "road",
    right_hand_drive: Annotated[bool, typer.Option("--right-hand-drive", help="The driver sits on the right.")] = False,
    patches: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A CSV of missed boxes: start_s, end_s, left, top, right, bottom."),
    ] = None,
) -> None:

    if out.suffix.lower() != ".mp4" or out.is_dir() or (out.exists() and out.samefile(video)):
        raise UsageError(f"--out must name an .mp4 file other than the video itself, not {out}")
    rows = read_box_rows(patches) if patches else []
    own = [row for row in rows if row.video in (None, video.name, out.name)]
    if rows and not own:
        raise UsageError(f"{patches} has no box for {video.name}, only for {rows[0].video} and the like")

    from baton_assets.video.detector import load_detector

    sheet = out.with_suffix(".sheet.png")
    with video.open("rb") as file, tqdm(desc="detecting", unit=" key frames", disable=None) as bar:
        try:
            length_s = duration_s(file) if own else 0
            for row in own:
                row.require_within(length_s)
            boxes = [row.box for row in own]
            done = blur_video(file, out, camera, load_detector(), right_hand_drive, boxes, sheet, bar.update)
        except VideoError as error:
            raise BatonError(f"{video}: {error}") from None
    print(f"{out}: {done.frames} frames; {done.boxes} boxes found on {done.key_frames} key frames, {len(own)} drawn")
    if done.damaged:
        print(f"{video} is damaged in places; the frames that don't decode are black.")
    print(f"Look through {sheet} before you share it, and list what was missed in a file for --patches.")
