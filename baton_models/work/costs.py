"""What a fit costs, worked out from its number of windows. `python -m benchmarks costs` sets this beside the truth.

The CPU's rates were measured on an AMD EPYC core with simulated drives. The GPU's rates are guesses for an H100, and so
is the number of epochs after which a network stops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import mean

from baton_models.baselines import baton_plus
from baton_models.baselines.baton_wm import blocks
from baton_models.loader.benchmark import Benchmark
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import VIDEO_KINDS, kind
from baton_models.tables import STATISTICS
from baton_models.training import options
from baton_models.trees import drawing, fitting, teachers

WindowCount = Callable[[str, float, str], float]
"""How many training windows a task has, at a horizon and with a sampling."""


@dataclass(frozen=True)
class Cost:
    """A fit runs either on the CPU or on a GPU. Seconds on the CPU are those of one core."""

    on_cpu_s: float = 0
    on_gpu_s: float = 0
    cores: float = 1
    """How many it can keep busy."""
    needs_gpu: bool = False
    """It holds a full-size network, which goes to a GPU whenever there is one."""

    def __add__(self, other: "Cost") -> "Cost":
        seconds = self.on_cpu_s + other.on_cpu_s, self.on_gpu_s + other.on_gpu_s
        return Cost(*seconds, max(self.cores, other.cores), self.needs_gpu or other.needs_gpu)


@dataclass(frozen=True)
class _Rate:
    """Of one window in one epoch."""

    cpu_ms: float
    gpu_us: float


_NETWORKS = {
    "gru": (_Rate(25, 8), _Rate(1, 1)),
    "tcn": (_Rate(20, 4), _Rate(2, 1)),
    "transformer": (_Rate(9, 3), _Rate(3.2, 2)),
    "rg_hbt_q": (_Rate(5, 4), _Rate(2.5, 2)),
    "di_rg_hbt_q": (_Rate(2.7, 4), _Rate(1, 2)),
    "lcat": (_Rate(15, 5), _Rate(19, 5)),
    "world": (_Rate(7.6, 4), _Rate(4.4, 2)),
}
"""For the signals, and for each feature that is read besides."""
_USUAL_EPOCHS = {"action": 30, "lcat": 15, "world": 30, "other": 14}
_QUICK_NETWORK_S, _QUICK_WINDOW_S = 7, 1.2e-4
"""To train a quick network, and for it to score one window."""
_HELD_OUT = 0.5
"""How many val and test windows a run scores for each `continuous` training window."""
_WINDOW_S = 3.5e-5
"""To measure one of those, or to read its signals or one feature."""
_COLUMNS = {"pose": 384, "latent_wm": 152, "video": 192, "trend": 96}
_TREE_S = {"baton": (4e-6, 2e-9, 1.2e-9), "xgboost": (1.5e-5, 2.5e-9, 1.1e-9)}
"""For each column that a grower sums in a tree: the seconds to try its splits, and to add a window or an action's."""
_PAPER_HOURS = 162.1
_PAPER_WINDOWS = {"handover": 75_000, "takeover": 88_000, "anticipation": 84_000, "action": 795_000}
_PAPER_CONTINUOUS = 400_000


def windows_of(bench: Benchmark) -> WindowCount:
    @cache
    def count(task: str, horizon_s: float, sampling: str) -> float:
        scheme = next(name for name in bench.folder.splits()["scheme"].unique().sort())
        return len(bench.windows(task, "train", horizon=horizon_s, sampling=sampling, scheme=scheme))

    return count


def windows_in(hours: float) -> WindowCount:
    """For driving that is in no version yet, with events as frequent as in the paper's."""
    return lambda task, _, sampling: (
        hours / _PAPER_HOURS * (_PAPER_CONTINUOUS if sampling == "continuous" else _PAPER_WINDOWS[task])
    )


def cost(spec: RunSpec, seeds: int, count: WindowCount) -> Cost:
    """Of that many seeds of a baseline's run, or of one fold of it."""
    name, windows = spec.model, count(spec.task, spec.horizon_s, spec.sampling)
    all_windows = windows if spec.task == "action" else count(spec.task, spec.horizon_s, "continuous")
    columns = len(spec.channels) * len(STATISTICS) * (2 if spec.settings.get("context_s") else 1)
    features = [need for need in spec.needs if need != "forecast"]
    held_out, reads = _HELD_OUT * all_windows, len(features) + (name != "base_rate")
    reading_s = 0.3 + _WINDOW_S * held_out * (1 + reads)
    total = Cost(reading_s, reading_s / 4)
    if name == "lr":
        seconds = (
            1e-7 * min(windows, 20_000 if spec.quick else windows) * columns * _outputs(spec) * (1 if spec.quick else 5)
        )
        total += Cost(seconds, seconds)
    plan = fitting.QUICK if spec.quick else fitting.FULL
    if name in ("xgboost", "late_fusion"):
        total += _trees(spec, plan, seeds, windows, columns)
    if name in ("baton_wm", "latent_wm"):
        read = blocks(spec) if name == "baton_wm" else ("latent_wm",)
        total += _trees(spec, plan, seeds, windows, sum(_COLUMNS.get(block, columns) for block in read))
    if name == "baton_plus":
        columns = round(2.8 * columns) + _COLUMNS["trend"] * len(features)
        plan = baton_plus.QUICK if spec.quick else baton_plus.FULL
        total += _trees(spec, plan, seeds, windows + all_windows / 4, columns * 0.6)
    if name.startswith("lcat_"):
        plan, columns = plan if spec.quick else fitting.SINGLE, columns + _COLUMNS["trend"] * len(features)
        total += _trees(spec, plan, teachers.FOLDS, windows * 0.8, columns, "xgboost")
    if network := {"late_fusion": "transformer"}.get(name, "lcat" if name.startswith("lcat") else name):
        total += _network(spec, network, seeds, windows, held_out, len(features)) if network in _NETWORKS else Cost()
    return total


def world_cost(spec: RunSpec, count: WindowCount) -> tuple[object, Cost] | None:
    """What tells a run's world model from other runs', and its cost. None if the run has none."""
    if spec.model != "latent_wm" and not (spec.model == "baton_wm" and "latent_wm" in blocks(spec)):
        return None
    if not (cameras := tuple(need for need in spec.needs if kind(need) in VIDEO_KINDS)):
        return None
    identity = cameras, tuple(spec.channels), spec.scheme, spec.folds, spec.fold, spec.quick
    return identity, _network(spec, "world", 1, count("action", 3.0, "sampled") / 4, 0, len(cameras))


def _outputs(spec: RunSpec) -> int:
    return 7 if spec.task == "action" else 1


def _trees(spec: RunSpec, plan: fitting.Plan, seeds: int, windows: float, columns: float, grower: str = "") -> Cost:
    plan, grower = fitting.as_asked(plan, spec), grower or fitting.grower_name(spec, "cpu")
    fits = fitting.most_fits(plan, seeds)
    if spec.quick:
        windows = min(windows, fitting.QUICK_WINDOWS / _outputs(spec))
    trees = fits * _outputs(spec) * min(plan.max_trees, plan.patience + 3 * windows**0.5)
    summed, rows = columns, windows
    if grower == "baton":
        summed, rows = columns * mean(plan.grid["colsample_bytree"]), drawing.most_rows(windows, _outputs(spec))
    splits_s, window_s, action_s = _TREE_S[grower]
    column_s = splits_s + (action_s if spec.task == "action" else window_s) * rows
    return Cost(trees * summed * column_s, trees * (1e-3 + 4e-12 * windows * columns), fits / 3 + 1)


def _network(spec: RunSpec, name: str, seeds: int, windows: float, held_out: float, features: int) -> Cost:
    if spec.quick:
        seconds = seeds * (_QUICK_NETWORK_S * min(windows / 3000, 1) + _QUICK_WINDOW_S * held_out)
        return Cost(seconds, seconds)
    signals, feature = _NETWORKS[name]
    epochs = _USUAL_EPOCHS.get(name) or _USUAL_EPOCHS.get(spec.task, _USUAL_EPOCHS["other"])
    if name != "world":
        epochs = min(epochs, options.number(spec, "epochs", 1, 1000) or epochs)
    amount = seeds * (windows * epochs + held_out / 3)  # scoring a window takes a third of training on it
    if name == "lcat":
        amount *= (options.context_s(spec) or 20) / 20
    cpu_s = amount * 1e-3 * (signals.cpu_ms * bool(spec.channels) + feature.cpu_ms * features)
    gpu_s = amount * 1e-6 * (signals.gpu_us * bool(spec.channels) + feature.gpu_us * features)
    return Cost(cpu_s, 15 + gpu_s, cores=64, needs_gpu=True)
