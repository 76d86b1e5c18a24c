"""Finding faces and plates with OWL-ViT. A box is left, top, right and bottom, as shares of the frame."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from baton_assets.video.weights import hub_file
from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import cv2
    import torch
    import transformers

MODEL = "google/owlvit-base-patch32"
_WHOLE, _PLATE_BAND, _HEAD = (0, 0, 1, 1), (0.15, 0.4, 0.85, 0.9), (0.15, 0, 0.85, 0.25)
PARTS = {
    "a human face": _WHOLE,
    "a license plate": _WHOLE,
    **dict.fromkeys(("a car", "a truck", "a bus", "a motorcycle"), _PLATE_BAND),
    "a person": _HEAD,
}
"""What is looked for, and the part of its box that is given. In real video the detector overlooks most plates, but
hardly a vehicle."""
QUERIES = {"cabin": ("a human face",), "road": tuple(PARTS)}
MIN_SCORE = 0.06
"""Low, since a needless blur costs little and a miss a lot."""
MIN_BEARER_PIXELS = 64
"""A vehicle or a person that is smaller both ways has a plate or a face of about 10 pixels at most."""
SCENE_WIDTH, SCENE_SCORE = 0.9, 0.15
"""A box that spans this share of the view is the road or the scene, unless the detector is this sure of it."""
_FILES = ("config.json", "model.safetensors", "vocab.json", "merges.txt", "tokenizer_config.json")
_MEAN, _STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)

Detector = Callable[[np.ndarray, str], np.ndarray]
"""An RGB frame and its camera to rows of a box and its score."""


def _views(frame: np.ndarray, camera: str, side: int) -> list[tuple[float, float, float, float]]:
    """Left, top, width and height. A full-size road frame shows plates that vanish when it is shrunk whole."""
    quarters = [(left, top, 0.55, 0.55) for left in (0, 0.45) for top in (0, 0.45)]
    return [(0, 0, 1, 1), *(quarters if camera == "road" and frame.shape[1] > 1.5 * side else [])]


def parts_found(boxes: np.ndarray, scores: np.ndarray, queries: Sequence[str], size: Sequence[int]) -> np.ndarray:
    """From the model's boxes (centre and size) and their score for each query, in a view of `size` pixels."""
    centre, sides = np.split(boxes, 2, axis=1)
    large = (sides * size).max(axis=1) >= MIN_BEARER_PIXELS
    least_score = np.where(sides[:, 0] > SCENE_WIDTH, SCENE_SCORE, MIN_SCORE)
    found = []
    for query, own in zip(queries, scores.T, strict=True):
        kept = (own >= least_score) & (large | (PARTS[query] == _WHOLE))
        edges = np.tile(centre, 2) + np.tile(sides, 2) * np.subtract(PARTS[query], 0.5)
        found.append(np.c_[edges, own][kept])
    return np.concatenate(found)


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

    mean, std = (torch.tensor(values, device=device)[:, None, None] for values in (_MEAN, _STD))

    def look_at(views: list[np.ndarray], camera: str) -> Iterator[np.ndarray]:
        squares = [
            cv2.resize(view, (side, side), interpolation=cv2.INTER_AREA if len(view) > side else cv2.INTER_CUBIC)
            for view in views
        ]
        with torch.inference_mode():
            pixels = (torch.from_numpy(np.stack(squares)).to(device).permute(0, 3, 1, 2) / 255 - mean) / std
            output = model(
                pixel_values=pixels, **{key: ids.repeat(len(views), 1) for key, ids in words[camera].items()}
            )
        scores, boxes = output.logits.sigmoid().cpu().numpy(), output.pred_boxes.cpu().numpy()
        if not np.isfinite(scores).all():
            raise BatonError(f"the detector {MODEL} gives no scores")
        for view, own_boxes, own_scores in zip(views, boxes, scores, strict=True):
            yield parts_found(own_boxes, own_scores, QUERIES[camera], view.shape[1::-1])

    def detect(frame: np.ndarray, camera: str) -> np.ndarray:
        (height, width), places = frame.shape[:2], _views(frame, camera, side)
        views = [
            frame[round(y * height) : round((y + h) * height), round(x * width) : round((x + w) * width)]
            for x, y, w, h in places
        ]
        found = zip(look_at(views, camera), places, strict=True)
        return np.concatenate([rows * (w, h, w, h, 1) + (x, y, x, y, 0) for rows, (x, y, w, h) in found]).clip(0, 1)

    return detect
