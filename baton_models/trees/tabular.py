"""Trees on blocks of features: window statistics, pose statistics, the video, and what the world model makes of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baton_models.loader import features
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import VIDEO_KINDS, kind
from baton_models.support.errors import UsageError
from baton_models.support.extras import needs_extra
from baton_models.training.examples import Examples
from baton_models.training.modalities import full_names, wanted_features
from baton_models.training.registry import Fitted, Job, Model
from baton_models.training.shared import input_digest, one_seed, remembered
from baton_models.trees import fitting, trends

BLOCKS = {"statistics": (), "latent_wm": VIDEO_KINDS, "pose": ("pose",), "video": VIDEO_KINDS}
"""Each with the kinds of feature that it reads."""


@dataclass(frozen=True)
class Blocks:
    chosen: Callable[[RunSpec], tuple[str, ...]]
    """The blocks that a run reads."""

    def model(self, tasks: tuple[str, ...], options: dict[str, Any]) -> Model:
        fit, options = one_seed(self.fit_seeds), options | fitting.OPTIONS
        return Model(fit, self.predict, tasks, needs=self.needs, options=options, fit_seeds=self.fit_seeds)

    def needs(self, spec: RunSpec) -> tuple[str, ...]:
        blocks = self.chosen(spec)
        if not blocks or set(blocks) - BLOCKS.keys():
            raise UsageError(f"blocks are one or more of {', '.join(BLOCKS)}, not {', '.join(blocks)!r}")
        names = wanted_features(spec)
        for block in blocks:
            if BLOCKS[block] and not set(map(kind, names)) & set(BLOCKS[block]):
                raise UsageError(f"the block {block} needs {' or '.join(BLOCKS[block])} among the features")
        return tuple(name for name in names if any(kind(name) in BLOCKS[block] for block in blocks))

    def fit_seeds(self, jobs: Sequence[Job]) -> Iterator[Fitted]:
        job = jobs[0]
        names, world = full_names(job.train, self.needs(job.spec)), Fitted({})
        if "latent_wm" in self.chosen(job.spec):
            world = _world().fit(job, {kind: name for kind, name in names.items() if kind in VIDEO_KINDS})
        axes = trends.fit_axes(job.train, names) if "video" in self.chosen(job.spec) else {}
        before = Fitted(world.files | axes, {"features": names, "world": world.chosen})
        for boosted in fitting.fit_seeds(jobs, lambda examples: self._features(before, examples)):
            yield Fitted(before.files | boosted.files, boosted.chosen | before.chosen)

    def predict(self, fitted: Fitted, examples: Examples) -> np.ndarray:
        world = [content for name, content in sorted(fitted.files.items()) if not name.endswith(".ubj")]
        name = input_digest(fitted.chosen["features"], *world)
        return fitting.predict(fitted, remembered(examples, name, lambda: self._features(fitted, examples)))

    def _features(self, fitted: Fitted, examples: Examples) -> np.ndarray:
        read = {
            "statistics": lambda: examples.statistics,
            "latent_wm": lambda: _world().describe(Fitted(fitted.files, fitted.chosen["world"]), examples),
            "pose": lambda: _pose_block(examples, fitted.chosen["features"]["pose"]),
            "video": lambda: _video_block(fitted, examples),
        }
        return np.hstack([read[block]() for block in BLOCKS if block in self.chosen(examples.spec)])


def _pose_block(examples: Examples, name: str) -> np.ndarray:
    return features.pose_statistics(examples.bench.folder, examples.windows, name).drop("window_id").to_numpy()


def _video_block(fitted: Fitted, examples: Examples) -> np.ndarray:
    cameras = {kind: name for kind, name in fitted.chosen["features"].items() if kind in VIDEO_KINDS}
    return np.hstack(trends.blocks(Fitted(fitted.files, {"features": cameras}), examples))


def _world() -> Any:
    """Imported late, because the other blocks work without torch."""
    with needs_extra("neural"):
        from baton_models.neural import world_features
    return world_features
