"""The driver's 17 keypoints in a cabin frame, by BlazePose or by a user's YOLO pose model.

The camera faces the cabin, so a left-hand-drive driver sits in the right half of the picture. Each frame is judged
alone, so that a mistake can't carry on into later frames.
"""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from baton_assets.features.extraction import Extractor
from baton_assets.video.sampling import picture
from baton_assets.video.weights import blazepose_file
from baton_models.support.errors import UsageError
from baton_models.support.extras import needs_extra
from baton_models.support.files import sha256

with needs_extra("media"):
    import cv2
    from ai_edge_litert.interpreter import Interpreter

COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
MIN_PRESENCE = 0.8
MIN_YOLO_SCORE = 0.4
MIN_SHOULDERS = 0.07
"""As a share of the frame's width. Someone on the back seat looks narrower."""
SEAT_CROPS = ((0.68, 0.7, 1.6), (0.68, 0.55, 0.9), (0.66, 0.45, 0.65))
"""Squares around a left-hand-drive seat, tried in turn: centre x and y as shares, and the side in frame heights."""
SEAT_EDGE = 0.45
"""BlazePose follows one person, so it is not shown the picture beyond this share."""
BLAZEPOSE_SIDE = 256
YOLO_SIDE = 640

Estimator = Callable[[np.ndarray, bool], np.ndarray]
"""An RGB frame, and whether the car is right-hand drive, to (17, 3); NaN without a driver."""
_NOBODY = np.full((17, 3), np.nan, np.float32)


def _is_driver(keypoints: np.ndarray, right_hand_drive: bool) -> bool:
    (x, y), shoulders = keypoints[0, :2], keypoints[5, :2] - keypoints[6, :2]
    seat_x = 1 - x if right_hand_drive else x
    return bool(0.5 < seat_x <= 1 and 0 <= y <= 1 and np.hypot(*shoulders) >= MIN_SHOULDERS)


def seat_crop(
    frame: np.ndarray, crop: tuple[float, float, float], right_hand_drive: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """BlazePose's input, and the scale and offset that take its pixels to shares of the frame."""
    height, width = frame.shape[:2]
    x, y, side = crop
    size = np.maximum(1, np.round(np.array([width, height]) * BLAZEPOSE_SIDE / (side * height))).astype(int)
    small = cv2.resize(frame, size.tolist(), interpolation=cv2.INTER_AREA)
    edge = round(SEAT_EDGE * size[0])
    small[:, slice(size[0] - edge, None) if right_hand_drive else slice(edge)] = 0
    corner = np.round(size * (1 - x if right_hand_drive else x, y) - BLAZEPOSE_SIDE / 2)
    square = cv2.warpAffine(small, np.c_[np.eye(2), -corner], (BLAZEPOSE_SIDE,) * 2, flags=cv2.INTER_NEAREST)
    return square.astype(np.float32) / 255, 1 / size, corner / size


def find_driver(
    landmarks: Callable[[np.ndarray], tuple[np.ndarray, float]], frame: np.ndarray, right_hand_drive: bool
) -> np.ndarray:
    for crop in SEAT_CROPS:
        square, scale, offset = seat_crop(frame, crop, right_hand_drive)
        found, presence = landmarks(square)
        found = found.reshape(-1, 5)[COCO_LANDMARKS]
        keypoints = np.c_[found[:, :2] * scale + offset, (1 + np.tanh(found[:, 3] / 2)) / 2]
        if presence >= MIN_PRESENCE and _is_driver(keypoints, right_hand_drive):
            return keypoints
    return _NOBODY


def _blazepose(file: Path) -> Estimator:
    # LiteRT runs this model more than twice as fast as OpenCV does.
    model = Interpreter(str(file), num_threads=1)
    model.allocate_tensors()
    source = model.get_input_details()[0]["index"]
    points, presence = (output["index"] for output in model.get_output_details()[:2])

    def landmarks(square: np.ndarray) -> tuple[np.ndarray, float]:
        model.set_tensor(source, square[None])
        model.invoke()
        return model.get_tensor(points), model.get_tensor(presence).item()

    return partial(find_driver, landmarks)


def _yolo(file: Path) -> Estimator:
    def people(frame: np.ndarray) -> np.ndarray:
        square = np.full((YOLO_SIDE, YOLO_SIDE, 3), 114, np.float32)
        square[: frame.shape[0], : frame.shape[1]] = frame
        model.setInput(np.ascontiguousarray(square.transpose(2, 0, 1)[None] / 255))
        output = model.forward()
        # A row is a box, a score, in end-to-end models a class, and the keypoints.
        if output.ndim != 3 or (output.shape[1] != 56 and output.shape[2] != 57):
            raise UsageError(f"{file} gives {output.shape}, which is not a YOLO model's output for 17 keypoints")
        return output[0].T if output.shape[1] == 56 else output[0]

    def estimate(frame: np.ndarray, right_hand_drive: bool) -> np.ndarray:
        rows = people(frame)
        found = rows[rows[:, 4] >= MIN_YOLO_SCORE]
        keypoints = found[:, -51:].reshape(-1, 17, 3) / (frame.shape[1], frame.shape[0], 1)
        seated = [index for index, person in enumerate(keypoints) if _is_driver(person, right_hand_drive)]
        # The driver is nearer the camera than someone behind them.
        weight = found[:, 4] * np.hypot(*(keypoints[:, 5, :2] - keypoints[:, 6, :2]).T)
        return keypoints[max(seated, key=weight.__getitem__)] if seated else _NOBODY

    try:
        model = cv2.dnn.readNetFromONNX(str(file))
        people(np.zeros((1, 1, 3), np.uint8))
    except cv2.error:
        raise UsageError(
            f"{file} is not an ONNX model for pictures of {YOLO_SIDE} pixels; "
            "`yolo export model=FILE.pt format=onnx` makes one"
        ) from None
    return estimate


def _shrink(frame: av.VideoFrame, scaler: VideoReformatter) -> np.ndarray:
    scale = YOLO_SIDE / max(frame.width, frame.height)
    return picture(frame, scaler, (max(1, round(frame.width * scale)), max(1, round(frame.height * scale))))


def load_pose(right_hand_drive: bool, hz: int = 2, yolo_file: Path | None = None) -> Extractor:
    """Rows of 17 × (x, y, confidence), `hz` times a second."""
    if yolo_file is not None and not yolo_file.is_file():
        raise UsageError(f"{yolo_file} is not a file")
    file, load = (yolo_file, _yolo) if yolo_file else (blazepose_file(), _blazepose)
    own = threading.local()
    own.estimate = load(file)

    def encode(clips: list[list[np.ndarray]]) -> np.ndarray:
        if not hasattr(own, "estimate"):
            own.estimate = load(file)
        keypoints = np.array([own.estimate(frame, right_hand_drive) for (frame,) in clips], np.float32)
        return keypoints.reshape(-1, 51).clip(-2, 3)

    method = f"{'yolo' if yolo_file else 'blazepose'} {sha256(file)[:16]}"
    return Extractor(method, 51, hz, _shrink, encode, fitted_to=f"{hz} Hz, right-hand drive {right_hand_drive}")
