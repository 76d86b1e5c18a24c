"""Models that plug in from outside the package."""

import numpy as np
import polars as pl

from baton_models import Fitted, Model

JOBS = []


def fit(job):
    JOBS.append(job)
    job.save_checkpoint(b"half way")
    return Fitted({"seed.txt": str(job.seed).encode()}, {"resumed": job.checkpoint is not None})


def predict(fitted, examples):
    noise = examples.options["noise"] * np.sin(int(fitted.files["seed.txt"]) * examples.windows["end_s"].to_numpy())
    return examples.statistics[:, 7 * examples.spec.channels.index("face_yaw") + 5] + noise


YAW = Model(fit, predict, tasks=("takeover", "handover"), options={"noise": 0.1})
CHEAT = Model(fit, lambda _, examples: examples.labels + ("event_s" in examples.windows) * np.arange(len(examples)))
BROKEN = Model(fit, lambda _, examples: np.full(len(examples), np.nan))
POSE = Model(fit, predict, options={"noise": 0}, needs=lambda _: ("pose",))


def gap_s(windows, step):
    """Seconds to the route's window before (1) or after (-1)."""
    return windows.select(pl.col("end_s").diff(step).over("route_id", order_by="end_s").abs().fill_null(9))[
        :, 0
    ].to_numpy()


def rolling_sum(windows, scores):
    timed = windows.with_columns(score=scores, at=(pl.col("end_s") * 1000).cast(pl.Int64))
    return timed.select(pl.col("score").rolling_sum_by("at", "1900i").over("route_id"))[:, 0].to_numpy()


def on_yaw(change):
    def changed(_, examples):
        return change(
            examples.windows, np.nan_to_num(examples.statistics[:, 7 * examples.channels.index("face_yaw") + 5])
        )

    return Model(fit, changed)


ROLLING = on_yaw(lambda windows, yaw: rolling_sum(windows, np.exp(yaw)))
ROW_MEAN = on_yaw(lambda _, yaw: (yaw + np.roll(yaw, 1)) / 2)
TIE_BREAKER = on_yaw(lambda windows, yaw: (windows["end_s"] > 75).to_numpy() + 1e-9 * (gap_s(windows, 1) < 1))
LAST_OF_RUN = on_yaw(lambda windows, yaw: yaw + (windows["sampling"][0] == "continuous") * (gap_s(windows, -1) > 1))
PER_ROUTE = on_yaw(lambda windows, yaw: windows.select(pl.lit(pl.Series(yaw)) - pl.len().over("route_id"))[:, 0])
ROUNDED = on_yaw(lambda _, yaw: yaw * (1 + np.random.default_rng(len(yaw)).uniform(-2e-3, 2e-3, len(yaw))))
PEEK_FIT = Model(lambda job: job.train.bench.windows("takeover", "test"), predict)
PEEK_PREDICT = Model(fit, lambda _, examples: examples.bench.events())
