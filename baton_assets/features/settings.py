"""What to extract, and the names that the results get. Nothing here loads a model."""

import re
from dataclasses import dataclass
from pathlib import Path

from baton_models.store.feature_tables import VIDEO_KINDS, Feature, feature_of, installed_features
from baton_models.support.errors import UsageError

KINDS = ("video", "pose", "road", *installed_features())
"""What is made in one pass over the routes. `video` makes both cameras' features."""
LIGHT = "dinov2-small"
ENCODERS = {
    LIGHT: "facebook/dinov2-small",
    "vjepa2-vitl": "facebook/vjepa2-vitl-fpc64-256",
    "vjepa2-vitg": "facebook/vjepa2-vitg-fpc64-384",
}
PAPER_VIEW = "-paper"
"""Ends the name of a V-JEPA2 encoder that is shown the frames as in the paper."""
ENCODERS |= {name + PAPER_VIEW: model for name, model in ENCODERS.items() if name != LIGHT}
POSE_HZ = 2
MAX_POSE_HZ = 20


def kind_of(name: str) -> str:
    """Which of KINDS makes the feature of this name."""
    own = name.partition(".")[0]
    return "video" if own in VIDEO_KINDS else own


def feature_of_kind(kind: str) -> Feature:
    return feature_of(VIDEO_KINDS[0] if kind == "video" else kind)


def slug(text: str) -> str:
    if not (name := re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:64]):
        raise UsageError(f"{text!r} can't name an encoder: it needs a letter or a digit")
    return name


def encoder_name(encoder: str) -> str:
    """The name that an encoder's features carry. `encoder` is one of ENCODERS, a model on the hub or a local folder."""
    short = {model: name for name, model in reversed(ENCODERS.items())}.get(encoder, encoder)
    if short in ENCODERS:
        return short
    if "/" not in short and not Path(short).is_dir():
        raise UsageError(f"unknown encoder {encoder!r}; choose from {', '.join(ENCODERS)}, or give a model's folder")
    return slug(Path(short).resolve().name)


def default_encoder(gpu: bool) -> str:
    return "vjepa2-vitl" if gpu else LIGHT


def pose_name(hz: int, yolo: bool = False) -> str:
    variant = "-".join([*(["yolo"] if yolo else []), *([f"{hz}hz"] if hz != POSE_HZ else [])])
    return f"pose.{variant}" if variant else "pose"


@dataclass(frozen=True)
class Settings:
    only: tuple[str, ...] = KINDS
    encoder: str | None = None
    """V-JEPA2 ViT-L with a GPU, and the light encoder without."""
    map: Path | None = None
    pose_hz: int = POSE_HZ
    yolo: Path | None = None

    def __post_init__(self) -> None:
        if not self.only or set(self.only) - set(KINDS):
            raise UsageError(f"--only takes some of {','.join(KINDS)}, not {','.join(self.only)!r}")
        if not 1 <= self.pose_hz <= MAX_POSE_HZ:
            raise UsageError(f"the pose rate must be from 1 to {MAX_POSE_HZ} a second, not {self.pose_hz}")
        if self.encoder is not None:
            encoder_name(self.encoder)
        for file in (self.map, self.yolo):
            if file is not None and not file.is_file():
                raise UsageError(f"{file} is not a file")
