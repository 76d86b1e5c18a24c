"""Cabin-sized frames with a real, public-domain portrait in either seat."""

import cv2
import numpy as np
from skimage import data

SIZE = (1928, 1208)
DRIVER, PASSENGER = (0.63, 0.3), (0.3, 0.32)
"""Where the noses are in a left-hand-drive car."""
_NOSE = (0.44, 0.25)


def seat(frame, nose, side):
    scale = side / 512
    shift = np.multiply(nose, frame.shape[1::-1]) - np.multiply(_NOSE, side)
    matrix = np.c_[np.eye(2) * scale, shift]
    cv2.warpAffine(data.astronaut(), matrix, frame.shape[1::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
    return frame


def cabin(driver=True, passenger=True, infrared=False, right_hand_drive=False):
    frame = np.full((*SIZE[::-1], 3), 70, np.uint8)
    if passenger:
        seat(frame, PASSENGER, 640)
    if driver:
        seat(frame, DRIVER, 700)
    if infrared:
        frame = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)[..., None] * (0.5, 0.28, 0.48)).astype(np.uint8)
    return np.ascontiguousarray(frame[:, ::-1]) if right_hand_drive else frame
