"""Slow, literal readings of the metrics and the XGBoost recipe, on scikit-learn. A bootstrap draw repeats rows."""

import math
import statistics

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve, roc_auc_score
from sklearn.model_selection import ParameterGrid
from xgboost import XGBClassifier

from baton_models.tables import SUBTYPES


def random_scored(seed, contributors=5, seconds=2400, decimals=2):
    """Windows every 0.5 s of a route per contributor, with scores that tie."""
    rng = np.random.default_rng(seed)
    frames = []
    for who in range(contributors):
        end_s = 5 + 0.5 * np.arange(int(seconds * rng.uniform(0.5, 2)))
        events = np.sort(rng.uniform(10, end_s[-1], rng.integers(3, 12)))
        following = np.searchsorted(events, end_s, "right")
        event_s = np.append(events, np.inf)[following]
        label = event_s <= end_s + 3
        frame = {
            "window_id": [f"w{who}-{i}" for i in range(len(end_s))],
            "route_id": f"r{who}",
            "contributor_id": f"c{who}",
            "horizon_s": 3.0,
            "end_s": end_s,
            "label": label.astype(np.int8),
            "event_s": np.where(label, event_s, np.nan),
            "subtype": [SUBTYPES[i % 3] if on else None for i, on in zip(following, label, strict=True)],
            "score": np.round(0.2 * rng.normal(1.5 * label), decimals),
        }
        frames.append(pl.DataFrame(frame).fill_nan(None))
    return pl.concat(frames)


def resampled(scored, counts):
    """Each contributor's rows as often as `counts` says, every copy a route of its own."""
    people = sorted(set(scored["contributor_id"]))
    return pl.concat(
        scored.filter(contributor_id=who).with_columns(pl.col("route_id") + f"#{copy}")
        for who, count in zip(people, counts, strict=True)
        for copy in range(int(count))
    )


def grouped(scored):
    events, bins = {}, {}
    for row in scored.iter_rows(named=True):
        if row["label"]:
            events.setdefault((row["route_id"], row["event_s"], row["subtype"]), []).append(row)
        else:
            bins.setdefault((row["route_id"], math.floor(row["end_s"] / 3)), []).append(row["score"])
    return events, [max(scores) for scores in bins.values()]


def threshold_for(bins, budget):
    return min(t for t in set(bins) if sum(score > t for score in bins) <= budget * len(bins) * 3 / 3600)


def literal_metrics(scored, val):
    labels, scores = scored["label"].to_numpy(), scored["score"].to_numpy()
    precision, recall, _ = precision_recall_curve(labels, scores)
    val_precision, val_recall, cuts = precision_recall_curve(val["label"], val["score"])
    val_f1 = np.round(2 * val_precision * val_recall / np.maximum(val_precision + val_recall, 1e-12), 12)[:-1]
    cut = cuts[val_f1 == val_f1.max()].max()
    events, bins = grouped(scored)
    tops = {event: max(row["score"] for row in rows) for event, rows in events.items()}

    def event_auprc(positives):
        return average_precision_score([1] * len(positives) + [0] * len(bins), positives + bins)

    result = {
        "auprc": average_precision_score(labels, scores),
        "auroc": roc_auc_score(labels, scores),
        "f1": f1_score(labels, scores >= cut),
        "precision_at_recall_80": precision[recall >= 0.8].max(),
        "base_rate": labels.mean(),
        "event_auprc": event_auprc(list(tops.values())),
    }
    for subtype in SUBTYPES:
        of_subtype = [top for event, top in tops.items() if event[2] == subtype]
        result[f"recall_{subtype}"] = np.mean([top >= cut for top in of_subtype])
        result[f"event_auprc_{subtype}"] = event_auprc(of_subtype)
    for budget in (1, 2, 5, 10):
        fixed = threshold_for(grouped(val)[1], budget)
        result[f"alarms_at_{budget}_per_h_val"] = sum(score > fixed for score in bins) / (len(bins) * 3 / 3600)
        for suffix, threshold in (
            (f"at_{budget}_per_h", threshold_for(bins, budget)),
            (f"at_{budget}_per_h_val", fixed),
        ):
            alarms = [[r["event_s"] - r["end_s"] for r in rows if r["score"] > threshold] for rows in events.values()]
            leads = [max(leads) for leads in alarms if leads]
            result[f"event_recall_{suffix}"] = len(leads) / len(events)
            result[f"event_recall_1s_{suffix}"] = sum(lead >= 1 for lead in leads) / len(events)
            result[f"event_recall_2s_{suffix}"] = sum(lead >= 2 for lead in leads) / len(events)
            result[f"median_lead_s_{suffix}"] = statistics.median(leads) if leads else np.nan
    return result


def looped_search(plan, fixed, train, val, seed, cores=1):
    """XGBoost's grid and refits, one XGBClassifier after another."""

    def fit(parameters, seed):
        limits = {"n_estimators": plan.max_trees, "early_stopping_rounds": plan.patience, "random_state": seed}
        return XGBClassifier(**fixed, **parameters, **limits, n_jobs=cores).fit(*train, eval_set=[val], verbose=False)

    best = min(ParameterGrid(plan.grid), key=lambda parameters: fit(parameters, seed).best_score)
    return [fit(best, seed + 1000 * i) for i in range(plan.refits)]
