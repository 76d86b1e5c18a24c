"""One picture of a blurred video, for the maintainer's spot check."""

from pathlib import Path

import numpy as np

from baton_models.support.extras import needs_extra
from baton_models.support.files import atomic

with needs_extra("media"):
    import cv2

MAX_PICTURES = 40
_SMALL, _LARGE = 526, 1064
"""A small frame keeps its pixels, two to a row. A larger one gets a row to itself, so that a plate can be judged."""
_CAPTION, _GAP = 24, 6
_YELLOW, _WHITE = (255, 220, 0), (255, 255, 255)


def thumbnail(pixels: np.ndarray, boxes: np.ndarray, time_s: float) -> np.ndarray:
    """The frame with its boxes outlined, its time, and a tick at each tenth, from which a box can be read off."""
    width = _SMALL if pixels.shape[1] <= _SMALL else _LARGE
    height = max(1, width * pixels.shape[0] // pixels.shape[1])
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    for left, top, right, bottom in (boxes * (width, height, width, height)).astype(int).tolist():
        cv2.rectangle(small, (left, top), (right, bottom), _YELLOW)
    for tenth in range(1, 10):
        length = 12 if tenth == 5 else 6
        small[:length, width * tenth // 10] = small[height * tenth // 10, :length] = _YELLOW
    framed = np.pad(small, ((_CAPTION, _GAP), (_GAP, _GAP), (0, 0)))
    cv2.putText(framed, f"{time_s:.2f} s", (_GAP, _CAPTION - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _WHITE, 1, cv2.LINE_AA)
    return framed


def write_sheet(path: Path, pictures: list[np.ndarray]) -> None:
    height, width = pictures[0].shape[:2]
    columns = 1 if width > _LARGE else 2
    sheet = np.zeros((-(-len(pictures) // columns) * height, columns * width, 3), np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
    with atomic(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", sheet[:, :, ::-1])[1].tobytes())
