"""Videos that lie beside a bundle as the device wrote them, one for each segment, such as `3--dcamera.hevc`.

No log says when their frames were taken. They are placed as the authors' joined videos are: one after another from
time 0, at the camera's own rate.
"""

from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings.layouts import segments_of
from baton_assets.recordings.source import CAMERA_OF_ROLE, Decoded, Source
from baton_assets.recordings.tables import FRAME_TIMES

_SEGMENT_S, _HZ = 60, 20
_LATEST_START_S = 5


def with_frame_times(source: Source, decoded: Decoded, time_s: np.ndarray, folder: Path) -> Decoded:
    """`time_s` holds the vehicle rows' times as the bundle gives them."""
    files = [file for file in source.files if file.role in CAMERA_OF_ROLE and not file.label.lower().endswith(".mp4")]
    if not files:
        return decoded
    frame, first = np.arange(_SEGMENT_S * _HZ), segments_of(source.name)[0]
    starts = {(file.role, file.segment): (file.segment - first) * _SEGMENT_S for file in files}
    starts_at_0 = abs(time_s[0]) < _LATEST_START_S and not decoded.shift_s
    placed = {video: start for video, start in starts.items() if starts_at_0 and start <= time_s[-1]}
    parts = [
        pl.DataFrame({"role": role, "segment": segment, "frame": frame, "time_s": start + frame / _HZ})
        for (role, segment), start in placed.items()
    ]
    times = pl.concat([FRAME_TIMES.empty(), *(part.cast(FRAME_TIMES.empty().schema) for part in parts)])
    times.write_parquet(folder / f"{FRAME_TIMES.name}.parquet")
    unplaced = starts.keys() - placed.keys()
    note = f"{len(unplaced)} segments' videos were left out, since the bundle's times don't cover them"
    return decoded.model_copy(
        update={
            "rows": decoded.rows | {FRAME_TIMES.name: len(times)},
            "videos": tuple(video for video in decoded.videos if (video.role, video.segment) not in unplaced),
            "notes": (*decoded.notes, note) if unplaced else decoded.notes,
        }
    )
