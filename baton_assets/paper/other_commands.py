"""The paper's tables that `baton zero-shot` and `baton transfer` compute. Each needs a model or a corpus."""

import polars as pl

from baton_assets.paper.sheets import Entry, Sheet
from baton_assets.report.zero_shot import marks, model_name, stored_scores
from baton_assets.zero_shot.request import INPUTS, TASKS
from baton_models.metrics.presentation import headline
from baton_models.store.folder import VersionFolder
from baton_models.transfer.outputs import stored_studies
from baton_models.transfer.plan import CELLS

_PROBES = {"plain_pr_auc": "as it is", "centred_pr_auc": "centred per device"}


def zero_shot(folder: VersionFolder) -> Sheet:
    found, notes = {}, []
    for scores in stored_scores(folder):
        about = scores.row(0, named=True)
        name = model_name(about) + (f" (--limit {about['limit']})" if about["limit"] else "")
        found[name, about["inputs"], about["task"]] = scores.filter(metric=headline(about["task"])).row(0, named=True)
        if said := [*marks(about), *([f"drawn from {about['part']}"] if about["part"] != "test" else [])]:
            notes.append(f"{name}, {about['inputs']}, {about['task']}: {'; '.join(said)}.")
    blank = {"value": None, "low": None, "high": None, "reason": "not asked yet; `baton zero-shot` does that"}
    entries = [
        Entry(f"{model}, {inputs}", task, headline(task), *(found.get((model, inputs, task), blank)[k] for k in blank))
        for model in dict.fromkeys(name for name, _, _ in found) or ["any model"]
        for inputs in INPUTS
        for task in TASKS
    ]
    what = "Macro F1 for actions, else AUPRC. The windows are a draw, so don't compare these with trained models."
    return Sheet("Table 14", "Zero-shot vision-language models", entries, [what, *notes])


def latent_probes(folder: VersionFolder) -> Sheet:
    study, scores = next(iter(stored_studies(folder.path)), None), {}
    why, notes = "no transfer study yet; `baton transfer` makes one", []
    if study:
        probes = study.by_seed("event_probes")
        means = probes.group_by("model", "mode", "event").agg(pl.col("^.*_pr_auc$").fill_nan(None).mean())
        scores = {(row["model"], row["mode"], row["event"]): row for row in means.iter_rows(named=True)}
        why = "too few events" if "plain_pr_auc" in probes else "the stored transfer study has its probes' AUROC only"
        notes = ["Means over seeds."]
        notes += ["The transfer study is a quick one."] * study.plan.quick
        notes += ["The corpus for pretraining is simulated."] * study.plan.simulated_corpus
    entries = [
        Entry(f"{arm}, {mode} {event}", column, "pr_auc", value, why=why if value is None else None)
        for arm in ("pretrained", "scratch")
        for mode, event in CELLS
        for name, column in _PROBES.items()
        for value in [scores.get((arm, mode, event), {}).get(name)]
    ]
    return Sheet("latent_probes", "PR-AUC of a linear probe on the transfer study's frozen state", entries, notes)
