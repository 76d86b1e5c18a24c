"""What to blur, given the boxes that the detector found on the key frames. Edges are shares of the frame."""

from collections.abc import Sequence

import numpy as np

HOLD = 2
"""A box covers this many key steps before and after its key frame, so a miss or two leaves nothing bare."""
MARGIN = 0.25
"""Added on each side, as a share of the box."""
MAX_MOVE = 0.25
"""Boxes of neighbouring key frames up to this far apart are one thing, whose path is covered too."""
DRIVER_ZONE = (0.52, 0.0, 0.9, 0.65)
"""Where the middle of a left-hand-drive driver's face can be."""
MIN_DRIVER_HEIGHT = 0.08


def without_driver(found: np.ndarray, right_hand_drive: bool) -> np.ndarray:
    """The boxes but the driver's: the largest and surest face in their seat, if too large to be on the back seat."""
    boxes, score = found[:, :4], found[:, 4]
    centre, height = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]
    seat = np.c_[1 - centre[:, 0], centre[:, 1]] if right_hand_drive else centre
    seated = ((seat >= DRIVER_ZONE[:2]) & (seat <= DRIVER_ZONE[2:])).all(axis=1) & (height >= MIN_DRIVER_HEIGHT)
    if not seated.any():
        return boxes
    driver = boxes[np.where(seated, height * score, 0).argmax()]
    # The detector may box one face twice. A face seen past the driver's head, or before it, overlaps far less.
    shared = (np.minimum(boxes[:, 2:], driver[2:]) - np.maximum(boxes[:, :2], driver[:2])).clip(0).prod(axis=1)
    larger = np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), (driver[2:] - driver[:2]).prod())
    return boxes[shared < 0.4 * larger]


def _paths(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The hull of each box with the nearest one of the other key frame."""
    if not (len(before) and len(after)):
        return np.empty((0, 4))
    apart = np.abs(before[:, None] - after).max(axis=2)
    linked = ((apart == apart.min(axis=0)) | (apart == apart.min(axis=1, keepdims=True))) & (apart <= MAX_MOVE)
    first, second = np.nonzero(linked)
    return np.c_[np.minimum(before[first], after[second])[:, :2], np.maximum(before[first], after[second])[:, 2:]]


def _widened(boxes: np.ndarray) -> np.ndarray:
    return boxes + MARGIN * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * (-1, -1, 1, 1)


def held_boxes(found: Sequence[np.ndarray], key: int) -> np.ndarray:
    """What to blur from key frame `key` up to the next. The video's last frame belongs to the step before it."""
    key = max(0, min(key, len(found) - 2))
    held = [_widened(boxes) for boxes in found[max(0, key - HOLD + 1) : key + HOLD + 1]]
    # Every two key frames on either side, with up to HOLD between them that may have missed the thing.
    for first in range(max(0, key - HOLD), key + 1):
        held += [_paths(_widened(found[first]), _widened(after)) for after in found[key + 1 : first + HOLD + 2]]
    return _outermost(np.unique(np.concatenate(held).clip(0, 1), axis=0))


def _outermost(boxes: np.ndarray) -> np.ndarray:
    signed = boxes * (-1, -1, 1, 1)
    return boxes[(signed[:, None] <= signed).all(axis=2).sum(axis=1) == 1]
