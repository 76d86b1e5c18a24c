"""A trained run's model, loaded to score other windows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baton_models.loader.benchmark import Benchmark
from baton_models.schema.recipe import Recipe
from baton_models.spec import RunSpec
from baton_models.support.errors import UsageError
from baton_models.training.examples import Examples
from baton_models.training.feature_digest import features_read
from baton_models.training.predicting import predictions
from baton_models.training.registry import Fitted
from baton_models.training.run_folder import RunFolder, stored_specs


@dataclass(frozen=True)
class StoredModel:
    spec: RunSpec
    fitted: Fitted
    record: dict[str, Any] = field(repr=False)
    """Its run's run.json."""

    def __repr__(self) -> str:
        return f"<StoredModel {self.spec.key} of {self.record['version']}: {self.fitted!r}>"

    def predict(self, bench: Benchmark, windows: pl.DataFrame, hidden: tuple[str, ...] = ()) -> np.ndarray:
        """Scores in the windows' order. They may be of another version. A network takes `hidden` streams as absent."""
        if other := set(windows["task"].unique()) - {self.spec.task}:
            raise UsageError(f"{self.spec.key} predicts {self.spec.task}, not {min(other)}")
        # Elsewhere `pose` would stand for a version's only variant of it, such as `pose.yolo`.
        if absent := [name for name in features_read(self.record) if name not in bench.features()]:
            raise UsageError(f"{bench.info.name} has no feature {absent[0]!r}, on which {self.spec.key} was fitted")
        if unread := [name for name in hidden if name not in self.fitted.chosen.get("shapes", ())]:
            raise UsageError(f"{self.spec.key} is no network with a stream {unread[0]!r} to hide")
        examples = Examples(bench, self.spec, windows, hidden)
        then = _input_form(Recipe.model_validate(self.record["recipe"]), self.record["channels"])
        now = _input_form(bench.info.recipe, examples.channels if len(windows) else self.record["channels"])
        for name in then | now:
            if then.get(name) != now.get(name):
                raise UsageError(
                    f"{self.spec.key} was fitted with {name} = {then.get(name)}, and {bench.info.name} has "
                    f"{now.get(name)}: train the model on that version"
                )
        scores = predictions(self.fitted, examples).drop("window_id").to_numpy()
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _input_form(recipe: Recipe, channels: Sequence[str]) -> dict[str, object]:
    """What gives a model's inputs their shape and meaning."""
    own = recipe.model_dump().get("channels", {})
    defined = {f"channel {name}": own.get(name, "the protocol's") for name in channels}
    return {"length_s": recipe.windows.length_s, "grid_hz": recipe.signals.grid_hz, **defined}


def load_model(folder: Path, spec: RunSpec | str, seed: int | None = None, fold: int | None = None) -> StoredModel:
    """One seed's fit of a trained run, the first by default. `spec` may be the run's key."""
    if isinstance(spec, str):
        known = {one.key: one for one in stored_specs(folder)}
        if spec not in known:
            raise UsageError(f"{folder} has no run with the key {spec}; it has {', '.join(known) or 'none'}")
        spec = known[spec]
    record = RunFolder(folder, spec).finished()
    if seed is not None and seed not in spec.seeds:
        raise UsageError(f"{spec.key} has no seed {seed}; it has {', '.join(map(str, spec.seeds))}")
    pieces = [piece for piece in spec.pieces if fold in (None, piece.fold)]
    if len(pieces) != 1:
        has = f"a model for each fold: give fold, from 0 to {spec.folds - 1}" if spec.folds else "no folds"
        raise UsageError(f"{spec.key} has {has}")
    run = RunFolder(folder, pieces[0])
    if run.code_changed():
        warnings.warn(f"{spec.model} has changed since {spec.key} was fitted: train it again", stacklevel=2)
    return StoredModel(run.spec, run.fitted(spec.seeds[0] if seed is None else seed), record)
