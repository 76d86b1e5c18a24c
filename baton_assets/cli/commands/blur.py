"""Blur faces and number plates in a video, and strip its sound and metadata."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from tqdm import tqdm

from baton_assets.video.blur import blur_video
from baton_assets.video.blur_boxes import read_patches
from baton_assets.video.reading import VideoError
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
    by_video = read_patches(patches) if patches else {}
    own = [patch for name, boxes in by_video.items() if name in (None, video.name, out.name) for patch in boxes]
    if by_video and not own:
        raise UsageError(f"{patches} has no box for {video.name}, only for {', '.join(map(str, by_video))}")

    from baton_assets.video.detector import load_detector

    sheet = out.with_suffix(".sheet.png")
    with video.open("rb") as file, tqdm(desc="detecting", unit=" key frames", disable=None) as bar:
        try:
            done = blur_video(file, out, camera, load_detector(), right_hand_drive, own, sheet, bar.update)
        except VideoError as error:
            raise BatonError(f"{video}: {error}") from None
    print(f"{out}: {done.frames} frames; {done.boxes} boxes found on {done.key_frames} key frames, {len(own)} patched")
    if done.damaged:
        print(f"{video} is damaged in places; the frames that don't decode are black.")
    print(f"Look through {sheet} before you share it, and list what was missed in a file for --patches.")
