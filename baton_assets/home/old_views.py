"""Format 1 kept the files of `baton show` inside versions, where a copy of the version took their unblurred video."""

import shutil
from pathlib import Path


def move_views_out_of_versions(home: Path) -> None:
    """Each goes to its route's folder, which a withdrawal erases. One whose route is gone is deleted."""
    for shelf in home.glob("versions/*/runs/shown"):
        for file in shelf.iterdir():
            route = home / "routes" / file.stem.partition("-")[0]
            if route.is_dir() and not file.name.startswith("."):
                target = route / "shown" / shelf.parents[1].name
                target.mkdir(parents=True, exist_ok=True)
                shutil.move(file, target / file.name)
        shutil.rmtree(shelf)
