"""Boosting on a CPU with `growing` and `drawing`. The bins, the starting score and the stored model are XGBoost's."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xgboost as xgb

from baton_models.trees import drawing, growing

Parameters = dict[str, Any]
Round = list[np.ndarray]
"""The nodes of a tree for each output."""

_NO_PARENT = 2**31 - 1
_LEAST_PROBABILITY = 1e-16


class Table(NamedTuple):
    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None


class BinnedTables:
    """What all fits on one training and val table have in common. Several threads may use it at once."""

    def __init__(self, fixed: Parameters, binned: xgb.DMatrix, train: Table, val: Table | None) -> None:
        blank = xgb.train(fixed | {"learning_rate": 0, "max_depth": 1}, binned, 1)
        self.blank = bytes(blank.save_raw("json"))
        self.start = blank.inplace_predict(train.features[:1], predict_type="margin").reshape(-1, 1)
        self.exclusive, self.training_rows = fixed["objective"] == "multi:softprob", len(train.labels)
        tables = [train, val] if val else [train]
        labels = np.concatenate([table.labels for table in tables])
        truth = labels == np.arange(len(self.start))[:, None] if self.exclusive else np.atleast_2d(labels.T)
        self.truth = np.ascontiguousarray(truth, np.float32)
        weights = np.where(truth[:, : self.training_rows], fixed.get("scale_pos_weight", 1), 1)
        self.weights = (weights * (1 if train.weights is None else train.weights)).astype(np.float32, "C")
        # A column's first cut lies below all its values, so the bins of those start at 1.
        self.firsts, self.cuts = binned.get_quantile_cut()
        self.width = int(np.diff(self.firsts).max())
        self.bins = np.empty((binned.num_col(), len(labels)), np.min_scalar_type(self.width))
        for column, (first, end) in enumerate(itertools.pairwise(self.firsts.tolist())):
            values = np.concatenate([table.features[:, column] for table in tables], dtype=np.float32)
            places = np.searchsorted(self.cuts[first + 1 : end], values, "right") + 1
            self.bins[column] = np.where(np.isnan(values), growing.MISSING, places)
        training = self.bins[:, : self.training_rows]
        training.clip(max=self.width - 1, out=training)
        self.most_rows = drawing.most_rows(self.training_rows, len(self.start))
        self.by_row = training.T.copy() if self.most_rows < self.training_rows else None

    def rounds(self, point: Parameters, seed: int) -> Iterator[tuple[Round, float | None]]:
        """Without end, each with the val loss after it."""
        rng, rows = np.random.default_rng(seed), self.training_rows
        margins = np.repeat(self.start, self.bins.shape[1], axis=1)
        chances = self._chances(margins, np.empty_like(margins))
        while True:
            trees = [self._tree(output, own[:rows], point, rng) for output, own in enumerate(chances)]
            for nodes, margin in zip(trees, margins, strict=True):
                growing.add_leaves(self.bins, nodes, _weights(nodes) * point["learning_rate"], margin)
            self._chances(margins, chances)
            yield trees, self._val_loss(chances[:, rows:]) if rows < margins.shape[1] else None

    def booster(self, rounds: Sequence[Round], learning_rate: float) -> xgb.Booster:
        stored, trees = json.loads(self.blank), list(itertools.chain(*rounds))
        model = stored["learner"]["gradient_booster"]["model"]
        like = model["trees"][0]
        model["gbtree_model_param"]["num_trees"] = str(len(trees))
        model["iteration_indptr"] = list(range(0, len(trees) + 1, len(self.start)))
        model["tree_info"] = model["tree_info"] * len(rounds)
        model["trees"] = [
            like
            | {"id": number, "tree_param": like["tree_param"] | {"num_nodes": str(len(nodes))}}
            | {name: values.tolist() for name, values in self._described(nodes, learning_rate).items()}
            for number, nodes in enumerate(trees)
        ]
        return xgb.Booster({"nthread": 1}, model_file=bytearray(json.dumps(stored).encode()))

    def _tree(self, output: int, chances: np.ndarray, point: Parameters, rng: np.random.Generator) -> np.ndarray:
        count, limits = len(self.bins), (point["max_depth"], point["min_child_weight"])
        columns = np.sort(rng.permutation(count)[: max(1, int(point["colsample_bytree"] * count))])
        weights = self.weights[output]
        gradients = (chances - self.truth[output, : len(chances)]) * weights
        if self.by_row is None:
            slopes = np.stack([gradients, self._hessians(chances) * weights])
            return growing.grow(self.bins, self.width, columns, slopes, *limits)
        rows, drawn_with = drawing.draw(gradients, self.most_rows, rng)
        slopes = np.stack([gradients[rows], self._hessians(chances[rows]) * weights[rows]]) / drawn_with
        bins = drawing.picked(self.by_row, rows, columns)
        nodes = growing.grow(bins, self.width, np.arange(len(columns)), slopes, *limits)
        nodes["column"] = columns[nodes["column"]]
        return nodes

    def _hessians(self, chances: np.ndarray) -> np.ndarray:
        """XGBoost doubles those of classes that exclude each other."""
        return chances * (1 - chances) * (1 + self.exclusive)

    def _chances(self, margins: np.ndarray, out: np.ndarray) -> np.ndarray:
        """In place, since a large table's arrays take longer to allocate than to fill."""
        if self.exclusive:
            np.exp(np.subtract(margins, margins.max(axis=0), out), out)
            return np.divide(out, out.sum(axis=0), out)
        np.exp(np.negative(margins.clip(-80, out=out), out), out)
        return np.reciprocal(np.add(out, 1, out), out)

    def _val_loss(self, chances: np.ndarray) -> float:
        truth = self.truth[:, self.training_rows :]
        of_truth = (chances * truth).sum(axis=0) if self.exclusive else np.where(truth, chances, 1 - chances)
        return -float(np.log(of_truth.clip(_LEAST_PROBABILITY)).mean(dtype=float))

    def _described(self, nodes: np.ndarray, learning_rate: float) -> dict[str, np.ndarray]:
        """In the words of XGBoost's JSON format."""
        split, left, weights = np.flatnonzero(nodes["gain"]), nodes["left"].astype(int), _weights(nodes)
        conditions = weights * learning_rate
        conditions[split] = self.cuts[self.firsts[nodes["column"][split]] + nodes["last_left_bin"][split]]
        return {
            "left_children": np.where(nodes["gain"], left, -1),
            "right_children": np.where(nodes["gain"], left + 1, -1),
            "parents": np.append(_NO_PARENT, split.repeat(2)),
            "split_indices": nodes["column"],
            "split_conditions": conditions,
            "split_type": np.zeros(len(nodes), int),
            "default_left": np.where(nodes["gain"], ~nodes["missing_right"], 0),
            "base_weights": weights,
            "loss_changes": nodes["gain"],
            "sum_hessian": nodes["hessian"],
        }


def _weights(nodes: np.ndarray) -> np.ndarray:
    return -nodes["gradient"] / (nodes["hessian"] + growing.PENALTY)
