"""A release's tier and, outside the public one, who gets it and why. It is stored as release.json."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from baton_models.support.errors import BatonError

Tier = Literal["public", "derived", "restricted"]
TERMS = "release.json"
SAMPLE = "sample"


class Terms(BaseModel):
    tier: Tier
    made_by: str
    """The version of Baton that built it."""
    creators: list[str]
    recipient: str | None = None
    purpose: str | None = None
    scheme: str | None = None
    """The scheme that splits its task tables; None if it has no such tables."""


def read_terms(folder: Path) -> Terms | None:
    """None for a folder that is no release."""
    try:
        return Terms.model_validate_json((folder / TERMS).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise BatonError(f"{folder / TERMS} is damaged: {error.errors()[0]['msg']}") from None
