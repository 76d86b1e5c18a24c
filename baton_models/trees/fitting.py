"""The protocol's XGBoost recipe on any table of features: settings chosen on val, then the mean of reseeded fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from baton_models.spec import SEEDS, RunSpec
from baton_models.support.errors import UsageError
from baton_models.training.examples import Examples
from baton_models.training.options import given_numbers, number
from baton_models.training.registry import Fitted, Job
from baton_models.training.shared import input_digest
from baton_models.trees import boosting, search
from baton_models.trees.boosting import Fit, Grower, Parameters, Table


@dataclass(frozen=True)
class Plan:
    grid: search.Grid
    max_trees: int
    patience: int
    refits: int
    search: str = "stepwise"


_BOUNDS = {
    "max_depth": (1, 16),
    "min_child_weight": (0.0, 1e6),
    "colsample_bytree": (0.001, 1.0),
    "learning_rate": (0.001, 1.0),
}
"""In the order of the stepwise search. The learning rate is last, so that the others are tried at the quicker one."""


def _grid(*values: Sequence[float]) -> search.Grid:
    return dict(zip(_BOUNDS, values, strict=True))


FULL = Plan(_grid((4, 6, 8), (20, 5, 1), (0.6, 0.8), (0.05, 0.03)), max_trees=2000, patience=50, refits=5)
UNTUNED = Plan(_grid((4,), (1,), (0.8,), (0.05,)), max_trees=100, patience=0, refits=5)
"""For a val part with fewer than two classes, on which nothing can be chosen."""
SINGLE = Plan(_grid((4,), (5,), (0.6,), (0.05,)), max_trees=500, patience=50, refits=1)
"""For trees that are one of many, such as a teacher's."""
QUICK = Plan(_grid((4,), (1,), (0.6,), (0.2,)), max_trees=50, patience=10, refits=1)
QUICK_WINDOWS = 20_000

MAX_BIN = 64
"""Most of a fit goes into trying splits, one a bin. The protocol leaves their number open; XGBoost's default is 256."""
SETTINGS = dict.fromkeys(_BOUNDS)
"""The options that fix a setting of the grid. One that is None is searched."""
OPTIONS = {"max_bin": MAX_BIN, "search": FULL.search, **SETTINGS}
SEARCH_SEED = SEEDS[0]
"""All seeds of a run share one search."""


def fit_seeds(jobs: Sequence[Job], features: Callable[[Examples], np.ndarray]) -> Iterator[Fitted]:
    """The recipe for each job, on the table that `features` makes of its examples."""
    spec, train, val = jobs[0].spec, jobs[0].train, jobs[0].val
    if spec.quick:
        train, val = (examples.at_most(QUICK_WINDOWS // examples.outputs) for examples in (train, val))
    max_bin = number(spec, "max_bin", 2, 4096, whole=True) or MAX_BIN
    plan = as_asked(QUICK if spec.quick else FULL if val.varied else UNTUNED, spec)
    weights = train.class_weights()[train.labels] if train.form == "action" else None
    tables = Table(features(train), train.labels, weights), Table(features(val), val.labels) if val.varied else None
    return fit_tables(jobs, plan, objective(train) | {"max_bin": max_bin}, *tables)


def as_asked(plan: Plan, spec: RunSpec) -> Plan:
    """The plan with the search and the fixed settings that the run's options name."""
    name = spec.settings.get("search", plan.search)
    if name not in list(search.SEARCHES):
        raise UsageError(f"search is {' or '.join(search.SEARCHES)}, not {name!r}")
    fixed = {setting: (value,) for setting, value in given_numbers(spec, _BOUNDS).items()}
    return replace(plan, grid={**plan.grid, **fixed}, search=name)


def fit_tables(jobs: Sequence[Job], plan: Plan, fixed: Parameters, train: Table, val: Table | None) -> Iterator[Fitted]:
    """Search once, and then grow the refits of all jobs side by side."""
    fixed = fixed | {"device": device(jobs[0].spec)}
    searched: list[tuple[Parameters, Fit]] = []
    tried: list[Parameters] = []
    with (
        tqdm(desc="trees", unit=" fits", leave=False, disable=None) as progress,
        Grower(fixed, train, val, plan.max_trees, plan.patience) as grower,
    ):

        def grow(point: Parameters, seed: int) -> Fit:
            """A fit of the search is not grown again as a refit."""
            known = [fit for other, fit in searched if (other, SEARCH_SEED) == (point, seed)]
            fit = known[0] if known else grower.grow(point, seed)
            progress.update(not known)
            return fit

        def outcome(point: Parameters) -> Fitted:
            searched.append((point, fit := grow(point, SEARCH_SEED)))
            return Fitted({}, point | {"val_loss": fit.val_loss, "trees": fit.booster.num_boosted_rounds()})

        def stored_outcome(point: Parameters) -> Parameters:
            """Each point is stored, so that other seeds and runs share the search, and a stopped one resumes."""
            return jobs[0].once(f"trees-{input_digest(inputs, point)}", lambda: outcome(point)).chosen

        def losses(points: list[Parameters]) -> list[float]:
            tried.extend(new := list(grower.side_by_side(stored_outcome, points)))
            return [one["val_loss"] for one in new]

        best, *others = search.points(plan.grid)
        if others and val:
            inputs = input_digest(sorted(fixed.items()), plan.max_trees, plan.patience, *train, *val)
            best = search.SEARCHES[plan.search](plan.grid, losses)
        about = {"search": plan.search if tried else None, "searched": tried, "training_windows": len(train.labels)}
        about |= {name: fixed[name] for name in ("max_bin", "device")}
        seeds = [job.seed + 1000 * number for job in jobs for number in range(plan.refits)]
        progress.total = progress.n + len(seeds) - (SEARCH_SEED in seeds and best in [point for point, _ in searched])
        refits = grower.side_by_side(lambda seed: grow(best, seed), seeds)
        for _ in jobs:
            fits = [next(refits) for _ in range(plan.refits)]
            outcomes = {"trees": [fit.booster.num_boosted_rounds() for fit in fits], "val_loss": fits[0].val_loss}
            files = {f"fit-{number}.ubj": boosting.to_bytes(fit) for number, fit in enumerate(fits)}
            yield Fitted(files, best | outcomes | about)


def device(spec: RunSpec) -> str:
    """A quick fit would end before a GPU had started."""
    return "cpu" if spec.quick else boosting.device()


def predict(fitted: Fitted, features: np.ndarray) -> np.ndarray:
    files = [fitted.files[name] for name in sorted(fitted.files) if name.endswith(".ubj")]
    return np.mean([boosting.predict(file, features) for file in files], axis=0, dtype=float)


def objective(train: Examples) -> Parameters:
    if train.form == "action":
        return {"objective": "multi:softprob", "num_class": train.outputs}
    negative, positive = train.class_weights() if train.form == "binary" else (1, 1)
    return {"objective": "binary:logistic", "scale_pos_weight": float(positive / negative)}
