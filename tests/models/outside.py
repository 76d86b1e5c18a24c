"""Models that plug in from outside the package."""

import numpy as np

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
