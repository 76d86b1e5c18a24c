"""Finding faces and number plates with OWL-ViT. A box is left, top, right and bottom, as shares of the frame."""

from collections.abc import Callable

import numpy as np

from baton_assets.media.weights import hub_file
from baton_models.errors import BatonError
from baton_models.extras import needs_extra

with needs_extra("media"):
    import cv2
    import torch
    import transformers

MODEL = "google/owlvit-base-patch32"
QUERIES = {"cabin": ("a human face",), "road": ("a human face", "a license plate")}
MIN_SCORE = 0.06
"""Low, since a needless blur costs little and a miss a lot."""
MAX_SHARE = 0.25
"""A box that covers more of the frame is the scene, not a face."""
_FILES = ("config.json", "model.safetensors", "vocab.json", "merges.txt", "tokenizer_config.json")
_MEAN, _STD = np.array([0.48145466, 0.4578275, 0.40821073]), np.array([0.26862954, 0.26130258, 0.27577711])

Detector = Callable[[np.ndarray, str], np.ndarray]
"""An RGB frame and its camera to rows of a box and its score."""


def _views(frame: np.ndarray, camera: str, side: int) -> list[tuple[float, float, float, float]]:
    """Left, top, width and height. A full-size road frame shows plates that vanish when it is shrunk whole."""
    quarters = [(left, top, 0.55, 0.55) for left in (0, 0.45) for top in (0, 0.45)]
    return [(0, 0, 1, 1), *(quarters if camera == "road" and frame.shape[1] > 1.5 * side else [])]


def load_detector() -> Detector:
    folder = [hub_file(MODEL, name) for name in _FILES][0].parent  # noqa: RUF015
    device = "cuda" if torch.cuda.is_available() else "cpu"
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.OwlViTForObjectDetection.from_pretrained(folder).to(device).eval()
        tokenizer = transformers.CLIPTokenizer.from_pretrained(folder)
    except Exception as error:  # whatever a damaged cache raises, nothing may be written unblurred
        raise BatonError(f"the detector {MODEL} can't be loaded: {error}") from None
    side = model.config.vision_config.image_size
    words = {
        camera: tokenizer(list(queries), padding="max_length", max_length=16, return_tensors="pt").to(device)
        for camera, queries in QUERIES.items()
    }

    def in_view(pixels: np.ndarray, camera: str) -> np.ndarray:
        square = (
            cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA if len(pixels) > side else cv2.INTER_CUBIC)
            / 255
            - _MEAN
        ) / _STD
        with torch.inference_mode():
            output = model(
                pixel_values=torch.from_numpy(square).float().permute(2, 0, 1)[None].to(device), **words[camera]
            )
        scores, boxes = output.logits[0].amax(dim=1).sigmoid().cpu().numpy(), output.pred_boxes[0].cpu().numpy()
        if not np.isfinite(scores).all():
            raise BatonError(f"the detector {MODEL} gives no scores")
        centre, size = np.split(boxes[scores >= MIN_SCORE], 2, axis=1)
        return np.c_[centre - size / 2, centre + size / 2, scores[scores >= MIN_SCORE]]

    def detect(frame: np.ndarray, camera: str) -> np.ndarray:
        height, width = frame.shape[:2]
        found = []
        for x, y, w, h in _views(frame, camera, side):
            pixels = frame[round(y * height) : round((y + h) * height), round(x * width) : round((x + w) * width)]
            found.append(in_view(pixels, camera) * (w, h, w, h, 1) + (x, y, x, y, 0))
        boxes = np.concatenate(found).clip(0, 1)
        return boxes[(boxes[:, 2:4] - boxes[:, :2]).prod(axis=1) <= MAX_SHARE]

    return detect
