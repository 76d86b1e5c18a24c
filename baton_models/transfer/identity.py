"""Whether a model has learnt what the driver is about to do, or only who the driver is."""

import numpy as np
import polars as pl
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from baton_models.metrics.ranking import auprc, auroc
from baton_models.transfer.plan import CELLS, Checks
from baton_models.transfer.rows import at_risk

CHANCE = 0.5


def find_twins(cell: pl.DataFrame, checks: Checks) -> tuple[np.ndarray, np.ndarray]:
    """The places of the positives that have a twin, and of their twins: of the candidates, the nearest in speed."""
    positives, twins = [], []
    nearest_s, furthest_s = checks.twin_apart_s
    for route in cell.with_row_index().sort("time_s").partition_by("route_id"):
        place, time_s, speed, label = (route[name].to_numpy() for name in ("index", "time_s", "speed", "label"))
        for row in np.flatnonzero(label):
            near = np.arange(*np.searchsorted(time_s, time_s[row] + np.array([-furthest_s, furthest_s + 1e-6])))
            apart = np.abs(speed[near] - speed[row])
            fits = ~label[near] & (np.abs(time_s[near] - time_s[row]) >= nearest_s) & (apart <= checks.twin_speed)
            if fits.any():
                positives.append(place[row])
                twins.append(place[near[fits][apart[fits].argmin()]])
    return np.array(positives, int), np.array(twins, int)


def twin_check(cell: pl.DataFrame, model: str, checks: Checks) -> dict[str, float]:
    """The same positives against their twins, and against any negative, which is what random ones come to."""
    positives, twins = find_twins(cell, checks)
    scores = cell[model].to_numpy()

    def against(negatives: np.ndarray) -> float:
        return auroc(np.repeat([1, 0], [len(positives), len(negatives)]), scores[np.append(positives, negatives)])

    return {"pairs": len(twins), "twin": against(twins), "random": against(np.flatnonzero(~cell["label"].to_numpy()))}


def flag_twins(twins: pl.DataFrame, checks: Checks) -> pl.DataFrame:
    """The means over seeds. Flagged where most of the lead over chance is lost against twins; null with few pairs."""
    means = twins.group_by("model", "mode", "event", maintain_order=True).agg(
        pl.col("pairs").first(), pl.col("twin", "random").mean()
    )
    lift, kept = pl.col("random") - CHANCE, pl.col("twin") - CHANCE
    lost = (lift >= checks.min_lift) & (kept < checks.min_kept_lift * lift)
    return means.with_columns(flagged=pl.when(pl.col("pairs") >= checks.min_twins).then(lost))


def _probe() -> Pipeline:
    return make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced"))


def device_probe(rows: pl.DataFrame, states: np.ndarray) -> dict[str, float]:
    """Fitted on the first half of each device's rows. The accuracy on the rest counts every device alike."""
    early = rows.select((pl.int_range(pl.len()) < pl.len() / 2).over("device")).to_series().to_numpy()
    device = rows["device"].rank("dense").to_numpy()
    later = np.unique(device[~early])
    if len(later) < 2:
        return {"accuracy": np.nan, "chance": np.nan}
    right = _probe().fit(states[early], device[early]).predict(states[~early]) == device[~early]
    return {"accuracy": np.mean([right[device[~early] == one].mean() for one in later]), "chance": 1 / len(later)}


def flag_device(probes: pl.DataFrame, checks: Checks) -> pl.DataFrame:
    """One row: each arm's mean accuracy over seeds, and whether pretraining raised it too far."""
    arms = {arm: pl.col("accuracy").filter(model=arm).mean() for arm in ("pretrained", "scratch")}
    means = probes.select(pl.col("chance").first(), **arms).with_columns(rise=pl.col("pretrained") - pl.col("scratch"))
    return means.with_columns(flagged=pl.col("rise") > checks.max_device_gain)


def event_probes(rows: pl.DataFrame, states: np.ndarray) -> list[dict[str, object]]:
    """Per cell, a probe's test AUROC and PR-AUC. Centring takes away each device's mean state, and so who drives."""
    centred = states.copy()
    for places in rows.with_row_index().group_by("device").agg("index")["index"]:
        centred[places.to_numpy()] -= states[places.to_numpy()].mean(axis=0)

    def score(cell: pl.DataFrame, name: str, values: np.ndarray) -> dict[str, float]:
        train, test = (cell.filter(part=part) for part in ("train", "test"))
        if train["label"].n_unique() < 2 or test.is_empty():
            return {name: np.nan, f"{name}_pr_auc": np.nan}
        probe = _probe().fit(values[train["index"].to_numpy()], train["label"].to_numpy())
        labels, scores = test["label"].to_numpy(), probe.decision_function(values[test["index"].to_numpy()])
        return {name: auroc(labels, scores), f"{name}_pr_auc": auprc(labels, scores)}

    cells = {(mode, event): at_risk(rows.with_row_index(), mode, event) for mode, event in CELLS}
    return [
        {"mode": mode, "event": event, **score(cell, "plain", states), **score(cell, "centred", centred)}
        for (mode, event), cell in cells.items()
    ]
