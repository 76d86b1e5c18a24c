"""The frozen video encoders: a light one on single frames, and V-JEPA2 on clips of 2 s."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from baton_assets.features import vit, vit_on_gpu
from baton_assets.features.extraction import Clip, Extractor
from baton_assets.features.settings import ENCODERS, PAPER_VIEW, encoder_name
from baton_assets.video.gpu import decoder_for
from baton_assets.video.reading import FRAME_HZ
from baton_assets.video.sampling import picture
from baton_assets.video.weights import hub_file
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra
from baton_models.support.files import sha256

with needs_extra("media"):
    import safetensors
    import torch

LIGHT_SIZE = (224, 140)
"""The whole frame, in the shape of comma's cameras. A centre crop would lose the next lanes and the driver's door."""
CLIP_S = 2
CLIP_FRAMES = 16
PAPER_FRAMES = {"road": 16, "cabin": 8}


def centre_crop(frame: av.VideoFrame, scaler: VideoReformatter, side: int) -> np.ndarray:
    """What V-JEPA2's own processor does, byte for byte. It keeps 55% of the width of a comma's frame."""
    return _stock_crop(picture(frame, scaler), side)


def squashed_crop(frame: av.VideoFrame, scaler: VideoReformatter, side: int) -> np.ndarray:
    """The paper's view: the whole frame squashed square, and then the processor's crop. It keeps 88% of the width."""
    return _stock_crop(picture(frame, scaler, (side, side), "BICUBIC"), side)


def _stock_crop(pixels: np.ndarray, side: int) -> np.ndarray:
    torch.set_num_threads(1)
    height, width = (length * (side * 256 // 224) // min(pixels.shape[:2]) for length in pixels.shape[:2])
    # Views are taken in NumPy: each torch call hands the interpreter to another decoder, and then waits for it.
    whole = torch.from_numpy(np.ascontiguousarray(pixels).reshape(1, *pixels.shape).transpose(0, 3, 1, 2))
    small = torch.nn.functional.interpolate(whole, (height, width), mode="bilinear", antialias=True).numpy()
    top, left = (height - side) // 2, (width - side) // 2
    return small[0, :, top : top + side, left : left + side].transpose(1, 2, 0).copy()


class View(NamedTuple):
    """What an encoder is shown of a video. The first three are the fields of an Extractor."""

    frame_hz: int
    clip: tuple[int, ...]
    prepare: Callable[[av.VideoFrame, VideoReformatter], np.ndarray]
    size: tuple[int, int]


def _view(config: dict[str, Any], as_in_paper: bool, camera: str) -> View:
    if config["model_type"] == "dinov2":
        return View(2, (0,), partial(picture, size=LIGHT_SIZE), LIGHT_SIZE)
    side = config["crop_size"]
    if as_in_paper:
        back = np.linspace(CLIP_S * FRAME_HZ, 0, PAPER_FRAMES[camera]).round().astype(int)
        return View(FRAME_HZ, tuple(back.tolist()), partial(squashed_crop, side=side), (side, side))
    return View(CLIP_FRAMES // CLIP_S, tuple(range(CLIP_FRAMES))[::-1], partial(centre_crop, side=side), (side, side))


def _on_cpu(model: vit.Vit, clips: list[Clip]) -> np.ndarray:
    # A clip per core beats cores per clip, and makes the bytes independent of their number.
    torch.set_num_threads(1)
    with torch.inference_mode():
        return vit.pooled(model, torch.from_numpy(np.array(clips))).half().numpy()


def load_encoder(encoder: str, camera: str = "road") -> Extractor:
    """The encoder, on a GPU if there is one. Only the paper's view differs by camera."""
    name, source = encoder_name(encoder), ENCODERS.get(encoder, encoder)
    try:
        config = json.loads(hub_file(source, "config.json").read_text(encoding="utf-8"))
        clips = config["model_type"] == "vjepa2"
        if not clips and (config["model_type"] != "dinov2" or config.get("use_swiglu_ffn")):
            raise UsageError(f"{source} is neither V-JEPA2 nor DINOv2 small, base or large")
        view = _view(config, encoder in ENCODERS and encoder.endswith(PAPER_VIEW), camera)
        file = hub_file(source, "model.safetensors")
        gpu = torch.cuda.is_available()
        # bfloat16, since float16 can overflow. The light encoder waits for the decoder anyway.
        dtype = torch.bfloat16 if gpu and clips and torch.cuda.is_bf16_supported(False) else torch.float32
        with safetensors.safe_open(file, "pt", "cuda" if gpu else "cpu") as tensors:

            def read(key: str) -> torch.Tensor:
                return tensors.get_tensor(key).float()

            model = (
                vit.vjepa2(config, read, dtype, len(view.clip)) if clips else vit.dinov2(config, read, dtype, view.size)
            )
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        if isinstance(error, BatonError):
            raise
        raise BatonError(f"{source} is no readable checkpoint: {error!r}") from None
    return Extractor(
        method=f"{name} {sha256(file)[:16]}",
        width=config["hidden_size"],
        frame_hz=view.frame_hz,
        prepare=view.prepare,
        encode=vit_on_gpu.Encoder(model, len(view.clip), view.size) if gpu else partial(_on_cpu, model),
        clip=view.clip,
        frames_per_row=view.frame_hz // 2,
        decoder_for=decoder_for,
        fitted_to=f"{len(view.clip)} frames" if view.frame_hz == FRAME_HZ else "",
        batch=vit_on_gpu.BATCH if gpu else 1,
        threads=vit_on_gpu.GRAPHS if gpu else 0,
    )
