"""Running the study: store the plan, fit and measure each seed, then judge. A finished seed is not run again."""

import hashlib
import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from baton_models.neural import loop, weights
from baton_models.runs import Guard
from baton_models.schema.kinematics import KINEMATICS
from baton_models.support.files import atomic, write_table, write_text
from baton_models.tables import PARTS
from baton_models.transfer import identity
from baton_models.transfer.aide import Corpus
from baton_models.transfer.comparison import cell_predictions, compare_cells
from baton_models.transfer.finetuning import Inputs, Source, finetune, frozen_states, predict
from baton_models.transfer.hazards import heuristic
from baton_models.transfer.outputs import Outputs
from baton_models.transfer.plan import ARMS, CELLS, Plan
from baton_models.transfer.pretraining import forecast_errors, pretrain
from baton_models.transfer.report import render
from baton_models.transfer.rows import Rows, at_risk, thinned

Files = dict[str, pl.DataFrame | bytes]
PROBED_ROWS = 600
"""Of each device."""


def run_study(folder: Path, plan: Plan, rows: Rows, corpus: Corpus, guard: Guard = nullcontext) -> Outputs:
    """Write the study into a folder of its own under `folder`, each time inside `guard()`."""
    outputs = Outputs(folder / plan.name)
    with guard():
        if not (outputs.path / "plan.json").exists():
            write_text(outputs.path / "plan.json", plan.model_dump_json(indent=2) + "\n")
        _write(outputs.path, _about_inputs(rows, corpus))
    due = [seed for seed in plan.seeds if not (outputs.seed(seed) / "done.json").exists()]
    for seed in tqdm(due, unit="seed", leave=False, disable=None):
        # The probes' sums would otherwise depend on the number of cores.
        with threadpool_limits(1, "blas"):
            files = _run_seed(plan, rows, corpus, seed)
        with guard():
            _write(outputs.seed(seed), files | {"done.json": b"{}\n"})
    with guard():
        about = {"version": plan.version, "revision": plan.revision, "simulated": plan.simulated, "quick": plan.quick}
        judged = {"verdict": outputs.verdict, "published_verdict": outputs.published_verdict, "flags": outputs.flags}
        write_text(outputs.path / "report.md", render(outputs))
        write_text(outputs.path / "verdict.json", json.dumps(about | judged, indent=2) + "\n")
    return outputs


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)
        else:
            write_table(folder / f"{name}.parquet", content.fill_nan(None))


def _run_seed(plan: Plan, rows: Rows, corpus: Corpus, seed: int) -> Files:
    forecaster, inputs, test = pretrain(corpus, plan.size, seed), Inputs.of(rows), rows.part("test")
    trunk = weights.state_of(forecaster.network.trunk)
    arms = {arm: finetune(rows, inputs, trunk if arm == "pretrained" else None, plan.size, seed) for arm in ARMS}
    hazards = {arm: predict(fit.network, Source(inputs, test)) for arm, fit in arms.items()}
    hazards["heuristic"] = heuristic(rows.part("train", plan.size.max_rows), test)
    cells = {(mode, event): cell_predictions(test, hazards, mode, event) for mode, event in CELLS}
    probed = pl.concat(thinned(own, PROBED_ROWS) for own in rows.table.partition_by("device"))
    states = {arm: frozen_states(fit.network, Source(inputs, probed)) for arm, fit in arms.items()}
    stored = {"trunk": weights.to_bytes(trunk)} | {arm: fit.weights() for arm, fit in arms.items()}
    fits: dict[str, loop.Trained] = {"trunk": forecaster, **arms}
    return {
        **{f"{name}.safetensors": content for name, content in stored.items()},
        "pretraining": forecast_errors(forecaster.network, corpus),
        "predictions": pl.concat(
            cell.with_columns(mode=pl.lit(mode), event=pl.lit(event)) for (mode, event), cell in cells.items()
        ),
        "comparison": compare_cells(test, hazards),
        "twins": pl.DataFrame(
            {"model": arm, "mode": mode, "event": event, **identity.twin_check(cell, arm, plan.checks)}
            for arm in ARMS
            for (mode, event), cell in cells.items()
        ),
        "device_probe": pl.DataFrame({"model": arm, **identity.device_probe(probed, states[arm])} for arm in ARMS),
        "event_probes": pl.DataFrame(
            {"model": arm, **probe} for arm in ARMS for probe in identity.event_probes(probed, states[arm])
        ),
        "fits": pl.DataFrame(
            {
                "model": name,
                "best_epoch": fit.best_epoch,
                "epochs": len(fit.curve),
                "loaded": len(trunk) if name == "pretrained" else 0,
                "sha256": hashlib.sha256(stored[name]).hexdigest(),
            }
            for name, fit in fits.items()
        ),
        "tensors": pl.DataFrame({"tensor": name, "shape": str(list(value.shape))} for name, value in trunk.items()),
    }


def _about_inputs(rows: Rows, corpus: Corpus) -> Files:
    parts, test = {part: rows.part(part) for part in PARTS}, rows.part("test")
    cells = {(mode, event): at_risk(test, mode, event) for mode, event in CELLS}
    frames = {
        "version": rows.kinematics,
        "corpus": np.concatenate(list(corpus.clips.values())).reshape(-1, len(KINEMATICS)),
    }
    return {
        "inputs": pl.DataFrame(
            {"part": part, "corpus_clips": len(corpus.clips[part]), "rows": len(own)}
            | {name: own[column].n_unique() for name, column in (("routes", "route_id"), ("devices", "device"))}
            for part, own in parts.items()
        ),
        "skipped": pl.DataFrame({"clips": len(corpus.faults)}),
        "cells": pl.DataFrame(
            {"mode": mode, "event": event, "rows": len(own), "positives": own["label"].sum()}
            | {"contributors": own["contributor_id"].n_unique()}
            for (mode, event), own in cells.items()
        ),
        "coverage": pl.DataFrame(
            {"channel": list(KINEMATICS)} | {name: 1 - np.isnan(own).mean(axis=0) for name, own in frames.items()}
        ),
    }
