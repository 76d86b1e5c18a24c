"""What each of a route's derived files depends on. A change makes exactly those files stale."""

from functools import lru_cache

from baton_assets.protocol.correction import Correction
from baton_assets.support.digests import digest
from baton_models.schema.channels import CHANNELS
from baton_models.schema.recipe import Recipe
from baton_models.schema.tasks import TASKS

PROTOCOL_VERSION = "2"
"""Raise it when the code of baton_assets.protocol gives another result for the same recipe."""

SECTIONS = {
    "quality": ("signals", "quality"),
    "stretches": ("signals",),
    "grid": ("signals", "channels"),
    "events": ("signals", "events"),
    "actions": ("signals", "actions"),
    "transition_windows": ("signals", "events", "windows"),
    "action_windows": ("signals", "actions", "windows"),
    "statistics": ("signals", "events", "windows", "channels"),
    "windows": ("signals", "events", "actions", "windows", "channels"),
}
_CORRECTED_SECTION = {"drop_route": "quality", "event": "events", "action": "actions", "overlap": "signals"}


@lru_cache(1024)
def recipe_digest(name: str, recipe: Recipe, corrections: tuple[Correction, ...] = ()) -> str:
    sections = SECTIONS[name]
    return digest(
        PROTOCOL_VERSION,
        *CHANNELS,
        *TASKS,
        recipe.model_dump_json(include=set(sections)),
        *(fix.model_dump_json() for fix in corrections if _CORRECTED_SECTION[fix.what] in sections),
    )
