"""The demo's home, drives and recipe."""

import hashlib
from pathlib import Path

from baton_assets.home.folder import Home
from baton_assets.recordings.simulator import DEMO, write_fleet
from baton_assets.support.shipped import shipped
from baton_models.schema.recipe import Recipe, read_recipe

VERSION = "benchmark_v2"
KEY = hashlib.sha256(b"Baton's demo").digest()
"""Fixed, so that every demo has the same pseudonyms and splits. A home with this key takes no real drive."""


def claim_for_demo(home: Home) -> None:
    """It refuses a home that holds real drives."""
    home.claim_kind(True, "The demo")
    home.make_key(KEY)


def write_demo_fleet(home: Home) -> Path:
    write_fleet(DEMO, folder := home.inbox / "simulated")
    return folder


def demo_recipe() -> Recipe:
    return read_recipe(shipped("splits") / VERSION / "recipe.toml")
