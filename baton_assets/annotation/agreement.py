"""Reading an annotator's answers, and how far they agree with the rules or with another's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.annotation.draw import CLIP_ID
from baton_assets.annotation.page import CHOICES, UNSURE
from baton_assets.release.boxes import clip_id
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.actions import action_measures
from baton_models.metrics.bootstrap import Measure, share, summarise, weighted, weightings
from baton_models.support.errors import BatonError
from baton_models.support.sheets import column_key, read_sheet
from baton_models.tables import ACTIONS

_SPELLINGS = {column_key(word): name for name, (shown, _) in CHOICES.items() for word in (name, shown)}


@dataclass(frozen=True)
class Answers:
    judged: pl.DataFrame
    """The clips that got an action: `clip`, `contributor_id`, the rule's `label` and the `answer`."""
    unsure: int
    unanswered: int
    withdrawn: int


def known_clips(bench: Benchmark) -> pl.DataFrame:
    windows = bench.windows("action", part=None, scheme=None)
    return windows.select(
        "contributor_id", "label", clip=pl.Series(map(clip_id, windows["window_id"]), dtype=pl.String)
    )


def read_answers(file: Path, clips: pl.DataFrame, bench: Benchmark) -> Answers:
    sheet = read_sheet(file, ("clip", "answer"))
    if sheet["clip"].has_nulls():
        raise BatonError(f"{file}: data row {sheet['clip'].is_null().arg_true()[0] + 1} has an answer and no clip")
    spelt = {word: _SPELLINGS.get(column_key(word)) for word in sheet["answer"].drop_nulls().unique()}
    if odd := sorted(word for word, name in spelt.items() if name is None):
        raise BatonError(f"{file}: {odd[0][:40]!r} is no answer; choose from {', '.join(CHOICES)}, or leave it empty")
    sheet = sheet.select(pl.col("clip").str.to_lowercase(), pl.col("answer").replace(spelt)).unique()
    sheet = sheet.filter(pl.col("answer").is_not_null() | ~pl.col("clip").is_duplicated()).sort("clip")
    if len(twice := sheet.filter(pl.col("clip").is_duplicated())):
        raise BatonError(f"{file}: clip {twice['clip'][0][:40]!r} has two different answers; give each person a file")
    found = sheet.join(clips, on="clip", maintain_order="left")
    unknown = sheet.join(clips, on="clip", how="anti", maintain_order="left")["clip"]
    # Only a withdrawal takes windows out of a version, and it raises the revision.
    wrong = unknown.filter(~unknown.str.contains(f"^{CLIP_ID}$")) if bench.info.revision > 1 and len(found) else unknown
    if len(wrong):
        named = ", ".join(repr(clip[:40]) for clip in wrong.head(3))
        raise BatonError(f"{file}: {bench.info.name} lacks {len(wrong)} of its clips, such as {named}")
    judged = found.filter(pl.col("answer").is_in(ACTIONS))
    if judged.is_empty():
        raise BatonError(f"{file}: no clip has an action as its answer")
    return Answers(judged, len(found.filter(answer=UNSURE)), found["answer"].null_count(), len(unknown))


def agreement(judged: pl.DataFrame) -> pl.DataFrame:
    """metric, value, low, high and reason, for `answer` against `label`. Intervals draw whole contributors."""
    places = {name: place for place, name in enumerate(ACTIONS)}
    labels, answers = (
        judged[name].replace_strict(places, return_dtype=pl.Int64).to_numpy() for name in ("label", "answer")
    )
    people, contributor = np.unique(judged["contributor_id"].to_numpy(), return_inverse=True)
    weights, one_hot = weightings(len(people)), np.eye(len(ACTIONS))
    scores = action_measures(labels, one_hot[answers], contributor, weights)
    counts = weights[contributor].T
    total = counts.sum(axis=1)
    observed = share(counts @ (labels == answers), total)
    chance = share(((counts @ one_hot[labels]) * (counts @ one_hot[answers])).sum(axis=1), total**2)
    measures = {
        "agreement": scores["accuracy"],
        "kappa": weighted(share(observed - chance, 1 - chance), "every clip has one and the same class"),
        **{name: measure for name, measure in scores.items() if name.startswith(("macro_f1", "f1_", "confusion_"))},
        "clips": Measure(len(judged)),
    }
    return summarise([measures]).drop("std")


def between(first: Answers, second: Answers) -> pl.DataFrame:
    """The clips that both judged, with the first one's answer in the label's place."""
    return first.judged.select("clip", "contributor_id", label="answer").join(
        second.judged.select("clip", "answer"), on="clip", maintain_order="left"
    )
