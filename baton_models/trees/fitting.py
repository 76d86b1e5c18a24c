"""The protocol's XGBoost recipe on any table of features: settings chosen on val, then the mean of reseeded fits."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from tqdm import tqdm

from baton_models.spec import SEEDS, RunSpec
from baton_models.training.examples import Examples
from baton_models.training.model_code import baseline_version
from baton_models.training.options import choice, given_numbers, number
from baton_models.training.registry import Fitted, Job
from baton_models.training.shared import input_digest
from baton_models.trees import boosting, search
from baton_models.trees.boosting import Fit, Grower
from baton_models.trees.cpu_boosting import Parameters, Table


@dataclass(frozen=True)
class Plan:
    grid: search.Grid
    max_trees: int
    patience: int
    refits: int
    search: str = "shared"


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
GROWERS = ("baton", "xgboost")
SETTINGS = dict.fromkeys(_BOUNDS) | {"grower": GROWERS[0]}
"""The options of all trees. A setting of the grid that is None is searched."""
OPTIONS = {"max_bin": MAX_BIN, "search": FULL.search, **SETTINGS}
SEARCH_SEED = SEEDS[0]
"""Of a search that all seeds share."""


def fit_seeds(jobs: Sequence[Job], features: Callable[[Examples], np.ndarray]) -> Iterator[Fitted]:
    """The recipe for each job, on the table that `features` makes of its examples."""
    spec, train, val = jobs[0].spec, jobs[0].train, jobs[0].val
    if spec.quick:
        train, val = (examples.at_most(QUICK_WINDOWS // examples.outputs) for examples in (train, val))
    max_bin = number(spec, "max_bin", 2, 4096, whole=True) or MAX_BIN
    plan = as_asked(QUICK if spec.quick else FULL if val.varied else UNTUNED, spec)
    return fit_tables(jobs, plan, objective(train) | {"max_bin": max_bin}, *tables(train, val, features))


def tables(train: Examples, val: Examples, features: Callable[[Examples], np.ndarray]) -> tuple[Table, Table | None]:
    weights = train.class_weights()[train.labels] if train.form == "action" else None
    return Table(features(train), train.labels, weights), Table(features(val), val.labels) if val.varied else None


def as_asked(plan: Plan, spec: RunSpec) -> Plan:
    """The plan with the search and the fixed settings that the run's options name."""
    fixed = {setting: (value,) for setting, value in given_numbers(spec, _BOUNDS).items()}
    return replace(plan, grid={**plan.grid, **fixed}, search=choice(spec, "search", search.SEARCHES) or plan.search)


def fit_tables(jobs: Sequence[Job], plan: Plan, fixed: Parameters, train: Table, val: Table | None) -> Iterator[Fitted]:
    """Search, and then grow side by side the refits of all jobs that share the search."""
    fixed = fixed | {"device": (where := device(jobs[0].spec))}
    name = grower_name(jobs[0].spec, where)
    about = {"training_windows": len(train.labels), "max_bin": fixed["max_bin"], "device": where, "grower": name}
    first, *others = search.points(plan.grid)
    # With the recipe's version among the inputs, no search that older code has stored is taken for this code's.
    recipe = baseline_version("xgboost"), name, sorted(fixed.items()), plan.max_trees, plan.patience
    inputs = input_digest(*recipe, *train, *val) if others and val else ""
    sharing = {job.seed: [job] for job in jobs} if plan.search == "grid" else {SEARCH_SEED: jobs}
    with (
        tqdm(desc="trees", unit=" fits", total=most_fits(plan, len(jobs)), leave=False, disable=None) as progress,
        Grower(fixed, train, val, plan.max_trees, plan.patience, name) as grower,
    ):
        for search_seed, group in sharing.items():
            trials = _Trials(grower, group[0], inputs, search_seed, progress)
            best = search.SEARCHES[plan.search](plan.grid, trials.losses) if inputs else first
            searched = {"search": plan.search if inputs else None, "searched": trials.tried}
            seeds = [job.seed + 1000 * number for job in group for number in range(plan.refits)]
            refits = grower.side_by_side(partial(trials.fit, best), seeds)
            for _ in group:
                fits = [next(refits) for _ in range(plan.refits)]
                outcomes = {"trees": [fit.rounds for fit in fits], "val_loss": fits[0].val_loss}
                files = {f"fit-{number}.ubj": boosting.to_bytes(fit) for number, fit in enumerate(fits)}
                yield Fitted(files, best | outcomes | searched | about)


def most_fits(plan: Plan, seeds: int) -> int:
    """How many a run grows if it finds no search stored."""
    if len(search.points(plan.grid)) == 1:
        return seeds * plan.refits
    tried: list[Parameters] = []

    def count(points: list[Parameters]) -> list[float]:
        tried.extend(points)
        return [1.0] * len(points)

    search.SEARCHES[plan.search](plan.grid, count)
    return seeds * plan.refits + len(tried) * (seeds if plan.search == "grid" else 1)


@dataclass
class _Trials:
    """The fits of one search. Each outcome is stored, so that other runs share the search and a stopped one resumes."""

    grower: Grower
    job: Job
    inputs: str
    seed: int
    progress: tqdm
    tried: list[Parameters] = field(default_factory=list)
    leader: tuple[Parameters, Fit] | None = None
    """The best so far is kept, since it may serve as a refit."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def losses(self, points: list[Parameters]) -> list[float]:
        self.tried.extend(outcomes := list(self.grower.side_by_side(self._outcome, points)))
        return [outcome["val_loss"] for outcome in outcomes]

    def fit(self, point: Parameters, seed: int) -> Fit:
        leader = self.leader
        fit = leader[1] if leader and (leader[0], self.seed) == (point, seed) else self.grower.grow(point, seed)
        self.progress.update()
        return fit

    def _outcome(self, point: Parameters) -> Parameters:
        def compute() -> Fitted:
            fit = self.grower.grow(point, self.seed)
            with self.lock:
                if not self.leader or (fit.val_loss or 0) < (self.leader[1].val_loss or 0):
                    self.leader = point, fit
            return Fitted({}, point | {"val_loss": fit.val_loss, "trees": fit.rounds})

        outcome = self.job.once(f"trees-{input_digest(self.inputs, point, self.seed)}", compute).chosen
        self.progress.update()
        return outcome


def device(spec: RunSpec) -> str:
    """A quick fit would end before a GPU had started."""
    return "cpu" if spec.quick else boosting.device()


def grower_name(spec: RunSpec, device: str) -> str:
    """Baton's own is for a CPU, and a quick fit would end before it had been compiled or loaded."""
    asked = choice(spec, "grower", GROWERS) or GROWERS[0]
    return "xgboost" if spec.quick or device != "cpu" else asked


def predict(fitted: Fitted, features: np.ndarray) -> np.ndarray:
    files = [fitted.files[name] for name in sorted(fitted.files) if name.endswith(".ubj")]
    return np.mean([boosting.predict(file, features) for file in files], axis=0, dtype=float)


def objective(train: Examples) -> Parameters:
    if train.form == "action":
        return {"objective": "multi:softprob", "num_class": train.outputs}
    negative, positive = train.class_weights() if train.form == "binary" else (1, 1)
    return {"objective": "binary:logistic", "scale_pos_weight": float(positive / negative)}
