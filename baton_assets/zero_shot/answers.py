"""What a model says, and where it is kept so that no question is asked twice.

runs/zero_shot/MODEL/answers/KEY.json             one answer, as it was given
runs/zero_shot/MODEL/predictions/ROW.parquet      each drawn window, and what became of it
runs/zero_shot/MODEL/scores/ROW.parquet           that row's metrics
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from baton_assets.support.digests import digest
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError

Message = list[str | bytes]
"""Texts and JPEG frames, in order."""


class Answer(BaseModel):
    text: str
    whole: bool = True
    """False if the endpoint marked it as refused, filtered or cut off. Then its text counts for nothing."""
    default_temperature: bool = False
    """The endpoint refused temperature 0, so asking again might give another answer."""


class NoAnswer(BatonError):
    """One question got no answer this time. It is asked again by the next run."""


@dataclass(frozen=True)
class Model:
    name: str
    """For results. Never a path or an address."""
    identity: str
    """Changes when the answers would."""
    ask: Callable[[Message], Answer]
    at_once: int = 1

    def folder(self, version: VersionFolder) -> Path:
        words = re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-")[-60:]
        return version.runs / "zero_shot" / f"{words}-{digest(self.identity)[:8]}"
