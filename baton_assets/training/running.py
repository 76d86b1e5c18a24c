"""Training on a home's version, in step with withdrawals."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from baton_assets.home.folder import Home
from baton_assets.home.guard import watched
from baton_assets.home.withdrawals import advance_rebuild, rebuilds
from baton_models.metrics.table import METRICS
from baton_models.spec import RunSpec
from baton_models.store.folder import VersionFolder
from baton_models.support.files import Guard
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
    """What to train when nothing is asked for: the quick baselines, and the runs that the version has or had."""
    quick = [RunSpec(model=model, task=task, quick=True) for task in DEFAULT_TASKS for model in DEFAULT_MODELS]
    return list(dict.fromkeys([*quick, *stored_specs(home.versions / version), *deleted_specs(home, version)]))


def train_each(folder: Path, specs: Sequence[RunSpec], guard: Guard) -> list[str]:
    """Train what is missing, and give the reason for each run that can't be. One such run stops no other."""
    from baton_models.work.scheduling import train_runs  # It loads XGBoost, which a freeze or a release has no use for.

    failed = ((spec.model, fault) for spec, fault in train_runs(folder, specs, guard) if fault)
    return list(dict.fromkeys(fault if fault.startswith(model) else f"{model}: {fault}" for model, fault in failed))


def train_version(home: Home, version: str, specs: Sequence[RunSpec] | None) -> list[str]:
    """None stands for the runs that a withdrawal erased."""
    with home.lock(f"train-{version}"), watched(home, version) as guard:
        erased = deleted_specs(home, version)
        faults = train_each(home.versions / version, erased if specs is None else specs, guard)
        if specs is None or set(erased) <= set(specs):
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


def default_tasks(model: str) -> list[str]:
    """Handover and takeover; for a model that names another task first, that one."""
    tasks = find_model(model).tasks
    return [task for task in DEFAULT_TASKS if task in tasks] if tasks[0] in DEFAULT_TASKS else [tasks[0]]
