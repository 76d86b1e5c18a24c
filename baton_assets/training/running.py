"""Training on a home's version, in step with withdrawals."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl

from baton_assets.home.folder import Home
from baton_assets.home.guard import Withdrawn, watched
from baton_assets.home.versions import is_published
from baton_assets.home.withdrawals import advance_rebuild, rebuilds, withdrawals_pending
from baton_models.metrics.table import METRICS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.training.registry import find_model
from baton_models.training.run_folder import current_specs, drop_outdated_scores, stored_specs

DEFAULT_MODELS = ("base_rate", "lr", "xgboost")
DEFAULT_TASKS = ("handover", "takeover")


def deleted_specs(home: Home, version: str) -> list[RunSpec]:
    """The runs that a withdrawal deleted, and that its version can still hold."""
    unusable = VersionFolder(home.versions / version).info().unusable_schemes
    rebuild = rebuilds(home).get(version)
    specs = [RunSpec.stored(spec) for spec in (rebuild.specs if rebuild else ())]
    return [spec for spec in specs if spec.scheme not in unusable]


def wanted_specs(home: Home, version: str) -> list[RunSpec]:
    """What to train when nothing is asked for: the runs that the version has or had, else the quick baselines."""
    known = dict.fromkeys([*stored_specs(home.versions / version), *deleted_specs(home, version)])
    return list(known) or [RunSpec(model=m, task=t, quick=True) for t in DEFAULT_TASKS for m in DEFAULT_MODELS]


def train_each(folder: Path, specs: Sequence[RunSpec], guard: Callable[[], AbstractContextManager[None]]) -> list[str]:
    """Train what is missing, and give the reason for each run that can't be. One such run stops no other."""
    from baton_models.runs import train

    faults = []
    for spec in specs:
        try:
            train(folder, spec, guard)
        except Withdrawn:
            raise
        except BatonError as error:
            faults.append(str(error))
    return list(dict.fromkeys(faults))


def train_version(home: Home, version: str, specs: Sequence[RunSpec]) -> list[str]:
    with home.lock(f"train-{version}"), watched(home, version) as guard:
        faults = train_each(home.versions / version, specs or wanted_specs(home, version), guard)
        if not specs:
            with guard():
                advance_rebuild(home, version, trained=True)
        return faults


def score_version(home: Home, version: str) -> pl.DataFrame:
    from baton_models.runs import score

    with watched(home, version) as guard:
        folder = home.versions / version
        with guard():
            drop_outdated_scores(folder)
        return pl.concat([METRICS.empty(), *(score(folder, spec, guard) for spec in current_specs(folder))])


def note_reported(home: Home, version: str) -> None:
    """Dagster has seen the version as it is now."""
    advance_rebuild(home, version, trained=not deleted_specs(home, version), reported=True)


def next_rebuild_steps(home: Home) -> list[tuple[str, int, str]]:
    """For each version that a withdrawal changed: its revision, and the job that is due, freeze and then train."""
    if withdrawals_pending(home):
        return []
    return [
        (version, VersionFolder(home.versions / version).info().revision, "train" if rebuild.reported else "freeze")
        for version, rebuild in rebuilds(home).items()
        if is_published(home, version)
    ]


def default_tasks(model: str) -> list[str]:
    """Handover and takeover; for a model that names another task first, that one."""
    tasks = find_model(model).tasks
    return [task for task in DEFAULT_TASKS if task in tasks] if tasks[0] in DEFAULT_TASKS else [tasks[0]]
