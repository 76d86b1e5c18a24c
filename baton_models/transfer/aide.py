"""Reading a corpus in the layout of AIDE (github.com/ydk122024/AIDE). Only its keypoints are read.

training.csv, validation.csv, testing.csv     a line a clip: AIDE_Dataset/0001/,AIDE_Dataset/annotation/0001.json
AIDE_Dataset/annotation/0001.json             {"pose_list": [{"result": [{"keypoints": [x, y, score, …]}]}, …]}
"""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from baton_models.schema.kinematics import KEYPOINTS, kinematics
from baton_models.support.errors import BatonError, UsageError
from baton_models.transfer.plan import CONTEXT, FORECASTS, HZ

FPS = 15
FRAME_PIXELS = (1920, 1080)
"""The annotations don't give it. Each channel is standardised, so only its shape matters."""
HALPE_POINTS = 136
"""The first 17 are COCO's, in its order."""
LISTS = {"train": "training.csv", "val": "validation.csv", "test": "testing.csv"}
DATASET = "AIDE_Dataset"
SIMULATED = "SIMULATED.txt"
"""Marks a corpus that the simulator wrote."""
CLIP = CONTEXT + FORECASTS[-1]
REFERENCE_FRAMES = 5
MAX_FILE_BYTES = 16 << 20

_LISTED = re.compile(rb"annotation[/\\]([\w-]+)\.json", re.IGNORECASE)


@dataclass(frozen=True)
class Corpus:
    clips: dict[str, np.ndarray]
    """Per part, the kinematic channels: (clips, CLIP, 11)."""
    simulated: bool
    faults: list[str] = field(default_factory=list)
    """Why each clip that is left out can't be read."""

    def sha256(self) -> str:
        return hashlib.sha256(b"part".join(clips.tobytes() for clips in self.clips.values())).hexdigest()


class _Person(BaseModel):
    keypoints: list[float] = Field(min_length=3 * HALPE_POINTS, max_length=3 * HALPE_POINTS)


class _Frame(BaseModel):
    result: list[_Person]


class _Annotation(BaseModel):
    pose_list: list[_Frame] = Field(min_length=CLIP * FPS // HZ - 1)


def read_corpus(folder: Path) -> Corpus:
    """`folder` is AIDE_Dataset or its parent, and the three lists lie in either. A damaged clip stops no other."""
    dataset = folder / DATASET if (folder / DATASET).is_dir() else folder
    if not (dataset / "annotation").is_dir():
        raise UsageError(f"{folder} is not in AIDE's layout: it has neither {DATASET}/annotation nor annotation")
    names = {part: _listed(dataset, name) for part, name in LISTS.items()}
    clips, faults, seen = {}, [], set[str]()
    for part, own in names.items():
        if twice := seen.intersection(own):
            raise BatonError(f"{LISTS[part]} lists clip {min(twice)}, and so does another list")
        seen.update(own)
        read = []
        for name in own:
            try:
                read.append(clip_channels(read_keypoints(dataset / "annotation" / f"{name}.json")))
            except BatonError as error:
                faults.append(str(error))
        if not np.isfinite(read).any():
            raise BatonError(f"no clip of {LISTS[part]} shows a driver" + (f"; {faults[-1]}" if faults else ""))
        clips[part] = np.stack(read)
    return Corpus(clips, (dataset / "annotation" / SIMULATED).exists(), faults)


def _listed(dataset: Path, name: str) -> list[str]:
    file = dataset / name if (dataset / name).is_file() else dataset.parent / name
    if not file.is_file():
        raise UsageError(f"{name} is neither in nor beside {dataset}; AIDE's repository has it")
    # Without its zero bytes, UTF-16 reads like any other saving of this list.
    if not (found := _LISTED.findall(_content(file).replace(b"\0", b""))):
        raise BatonError(f"{file} lists no clip, as in {DATASET}/0001/,{DATASET}/annotation/0001.json")
    return sorted({clip.decode() for clip in found})


def _content(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise BatonError(f"{file}: refused: it is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        return file.read_bytes()
    except OSError as error:
        raise BatonError(f"{file}: {error.strerror}") from None


def read_keypoints(file: Path) -> np.ndarray:
    """(frames, 17, 3) of each frame's first person, who is the driver, as shares of the frame. NaN without one."""
    try:
        frames = _Annotation.model_validate_json(_content(file).removeprefix(b"\xef\xbb\xbf")).pose_list
    except ValidationError as error:
        first = error.errors()[0]
        raise BatonError(f"{file}: {'.'.join(map(str, first['loc'])) or 'its content'}: {first['msg']}") from None
    width = 3 * len(KEYPOINTS)
    values = np.array([frame.result[0].keypoints[:width] if frame.result else [np.nan] * width for frame in frames])
    shares = values.reshape(len(frames), -1, 3) / (*FRAME_PIXELS, 1)
    # No joint lies ten frames' widths away.
    return np.where(np.abs(shares) < 10, shares, np.nan)


def clip_channels(keypoints: np.ndarray) -> np.ndarray:
    """The first 3 s of frames at 15 fps, on the study's grid. Each instant takes the nearest earlier frame."""
    return kinematics(keypoints[np.arange(CLIP) * FPS // HZ], min_frames=REFERENCE_FRAMES)
