"""Running the study: store the plan, pretrain a trunk for each seed, fine-tune and compare, then judge."""

import hashlib
import json
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from baton_models.neural import loop, weights
from baton_models.schema.kinematics import KINEMATICS
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard, atomic, write_table, write_text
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


@dataclass(frozen=True)
class Study:
    """Its four steps, in order. Each writes inside `guard()`, and passes over what is stored already."""

    folder: Path
    """The study gets a folder of its own in this one."""
    plan: Plan
    rows: Rows
    corpus: Corpus
    guard: Guard = nullcontext

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.folder / self.plan.name)

    def store_plan(self) -> None:
        with self.guard():
            if not (self.outputs.path / "plan.json").exists():
                write_text(self.outputs.path / "plan.json", self.plan.model_dump_json(indent=2) + "\n")
            _write(self.outputs.path, _about_inputs(self.rows, self.corpus))

    def pretrain_trunks(self) -> None:
        self._require((self.outputs.path / "plan.json").exists(), "its plan is not stored")
        for seed in tqdm(self._without("trunk.json"), "trunks", unit="seed", leave=False, disable=None):
            with threadpool_limits(1, "blas"):
                files = _pretrain_seed(self.plan, self.corpus, seed)
            with self.guard():
                _write(self.outputs.seed(seed), files)

    def compare(self) -> None:
        self._require(not self._without("trunk.json"), "its trunks are not pretrained")
        for seed in tqdm(self._without("done.json"), "comparison", unit="seed", leave=False, disable=None):
            # The probes' sums would otherwise depend on the number of cores.
            with threadpool_limits(1, "blas"):
                files = _compare_seed(self.plan, self.rows, self.outputs.seed(seed), seed)
            with self.guard():
                _write(self.outputs.seed(seed), files | {"done.json": b"{}\n"})

    def judge(self) -> None:
        self._require(not self._without("done.json"), "its comparison is not made")
        plan, outputs = self.plan, self.outputs
        about = {"version": plan.version, "revision": plan.revision, "simulated": plan.simulated, "quick": plan.quick}
        with self.guard():
            judged = {"verdict": outputs.verdict, "published_verdict": outputs.published_verdict}
            write_text(outputs.path / "report.md", render(outputs))
            verdict = json.dumps(about | judged | {"flags": outputs.flags}, indent=2)
            write_text(outputs.path / "verdict.json", verdict + "\n")

    def run(self) -> Outputs:
        for step in (self.store_plan, self.pretrain_trunks, self.compare, self.judge):
            step()
        return self.outputs

    def _without(self, file: str) -> list[int]:
        """The unfinished seeds that lack this file."""
        folders = {seed: self.outputs.seed(seed) for seed in self.plan.seeds}
        return [seed for seed, one in folders.items() if not (one / file).exists() and not (one / "done.json").exists()]

    @staticmethod
    def _require(done: bool, otherwise: str) -> None:
        if not done:
            raise BatonError(f"the transfer study can't go on, since {otherwise}: run the step before this one")


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)
        else:
            write_table(folder / f"{name}.parquet", content.fill_nan(None))


def _pretrain_seed(plan: Plan, corpus: Corpus, seed: int) -> Files:
    forecaster = pretrain(corpus, plan.size, seed)
    trunk = weights.state_of(forecaster.network.trunk)
    stored = weights.to_bytes(trunk)
    return {
        "trunk.safetensors": stored,
        "pretraining": forecast_errors(forecaster.network, corpus),
        "tensors": pl.DataFrame({"tensor": name, "shape": str(list(value.shape))} for name, value in trunk.items()),
        "trunk.json": json.dumps(_about_fit("trunk", forecaster, stored)).encode(),
    }


def _about_fit(name: str, fit: loop.Trained, stored: bytes, loaded: int = 0) -> dict[str, object]:
    about = {"model": name, "best_epoch": fit.best_epoch, "epochs": len(fit.curve), "loaded": loaded}
    return about | {"sha256": hashlib.sha256(stored).hexdigest()}


def _compare_seed(plan: Plan, rows: Rows, folder: Path, seed: int) -> Files:
    inputs, test = Inputs.of(rows), rows.part("test")
    trunk = weights.from_bytes((folder / "trunk.safetensors").read_bytes())
    arms = {arm: finetune(rows, inputs, trunk if arm == "pretrained" else None, plan.size, seed) for arm in ARMS}
    hazards = {arm: predict(fit.network, Source(inputs, test)) for arm, fit in arms.items()}
    hazards["heuristic"] = heuristic(rows.part("train", plan.size.max_rows), test)
    cells = {(mode, event): cell_predictions(test, hazards, mode, event) for mode, event in CELLS}
    probed = pl.concat(thinned(own, PROBED_ROWS) for own in rows.table.partition_by("device"))
    states = {arm: frozen_states(fit.network, Source(inputs, probed)) for arm, fit in arms.items()}
    stored = {arm: fit.weights() for arm, fit in arms.items()}
    fits = [_about_fit(arm, fit, stored[arm], len(trunk) if arm == "pretrained" else 0) for arm, fit in arms.items()]
    return {
        **{f"{name}.safetensors": content for name, content in stored.items()},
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
        "fits": pl.DataFrame([json.loads((folder / "trunk.json").read_bytes()), *fits]),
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
