"""The tables of a run's scores and predictions."""

import polars as pl

from baton_models.schema.tasks import INPUT_SETS, TASKS
from baton_models.tables import PARTS, SAMPLINGS, SCHEMES, Column, Table

METRICS = Table(
    "metrics",
    "the scores of a run: a row per metric and seed, and one more, whose seed is null, for the mean over seeds",
    (
        Column("run", pl.String, "the run's key, which names its folder"),
        Column("version", pl.String, "the version that was trained on and scored"),
        Column("revision", pl.Int64, "that version's revision"),
        Column("simulated", pl.Boolean, "the drives are simulated"),
        Column("quick", pl.Boolean, "a quick run, not the protocol's full one"),
        Column("model", pl.String, "the model's name"),
        Column("variant", pl.String, "how the run departs from the model's usual one", nullable=True),
        Column("task", pl.String, "what is predicted", values=tuple(TASKS)),
        Column("inputs", pl.String, "the input set", values=tuple(INPUT_SETS)),
        Column("horizon_s", pl.Float64, "how far ahead an event counts; null for actions", "s", True),
        Column("scheme", pl.String, "what is held out", values=SCHEMES),
        Column("trained_on", pl.String, "the training windows' sampling; null for actions", "", True, None, SAMPLINGS),
        Column("sampling", pl.String, "the scored windows' sampling; null for actions", "", True, None, SAMPLINGS),
        Column("part", pl.String, "the part that was scored", values=PARTS),
        Column("seed", pl.Int64, "the fit's seed; null for the mean over seeds", nullable=True),
        Column("metric", pl.String, "the metric's name"),
        Column("value", pl.Float64, "its value; null where it is undefined", nullable=True),
        Column("std", pl.Float64, "its population deviation over seeds, in the mean's row", nullable=True),
        Column("low", pl.Float64, "the lower end of its 95% interval over contributors", nullable=True),
        Column("high", pl.Float64, "the upper end of that interval", nullable=True),
        Column("reason", pl.String, "why the value or its interval is null", nullable=True),
    ),
)

PREDICTIONS = Table(
    "predictions",
    "one seed's scores for val and test under one sampling. For actions, each action or rule has a column for `score`",
    (
        Column("window_id", pl.String, "the window that was scored"),
        Column("score", pl.Float64, "on the model's own scale; higher means likelier"),
    ),
)
