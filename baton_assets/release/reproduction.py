"""The commands that reproduce a version's results from its release, the packages to run them with, and the results."""

import shlex
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import polars as pl

from baton_assets.release.contents import usable_scheme
from baton_assets.training.running import DEFAULT_MODELS, DEFAULT_TASKS
from baton_models.model_lookup import baseline_names
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import public_name
from baton_models.store.folder import VersionFolder
from baton_models.support.files import read_table, write_text
from baton_models.training.feature_digest import features_read
from baton_models.training.run_folder import RunFolder, current_specs

RESULTS = "results.csv"
_PINNED = ("baton", "numba", "numpy", "polars", "scikit-learn", "scipy", "torch", "xgboost")
"""The packages whose version can change a score."""
_HEADLINE = ("auprc", "event_auprc", "auroc", "base_rate", "macro_f1", "accuracy")
_RUN = ("model", "variant", "task", "inputs", "horizon_s", "scheme", "trained_on", "quick", "simulated", "sampling")


def write_reproduction(version: VersionFolder, release: Path) -> None:
    """For the version's stored runs of Baton's own baselines; if it has none, for the main table."""
    own = baseline_names()
    stored = [
        spec
        for spec in current_specs(version.path)
        if spec.model in own and not _reads_identifying_columns(version, spec)
    ]
    scheme = usable_scheme(version.info())
    choices = ({"model": model, "task": task, "scheme": scheme} for task in DEFAULT_TASKS for model in DEFAULT_MODELS)
    usual = list(map(RunSpec.stored, choices)) if scheme else []
    header = [
        "#!/bin/sh",
        "# First, in a checkout of Baton: pip install -c THIS_FOLDER/constraints.txt '.[neural]'",
        'cd "$(dirname "$0")" || exit',
        "status=0",
    ]
    commands = [f"{shlex.join(command(spec))} || status=1" for spec in stored or usual]
    write_text(release / "reproduce.sh", "\n".join([*header, *commands, 'exit "$status"', ""]))
    (release / "reproduce.sh").chmod(0o755)
    write_text(release / "constraints.txt", _pins())
    if scores := [read_table(file) for spec in stored if (file := RunFolder(version.path, spec).metrics).exists()]:
        headline = pl.concat(scores).filter(pl.col("seed").is_null(), pl.col("metric").is_in(_HEADLINE), part="test")
        # A value to a row: two decimals side by side would look like a coordinate.
        write_text(release / RESULTS, headline.select(*_RUN, "metric", "value").write_csv(float_precision=6))


def _reads_identifying_columns(version: VersionFolder, spec: RunSpec) -> bool:
    """The public tier can't reproduce such a run."""
    return any(public_name(name) != name for name in features_read(RunFolder(version.path, spec).record()))


def command(spec: RunSpec) -> list[str]:
    if spec.variant is not None and (spec.streams is not None or spec.options or spec.tuned or "seeds" in spec.variant):
        choices = spec.model_dump_json(exclude_none=True)
        run = "import json, pathlib, sys; from baton_models import runs, spec; "
        run += "run = (pathlib.Path('.'), spec.RunSpec(**json.loads(sys.argv[1]))); "
        run += "runs.train(*run); print(runs.score(*run))"
        return ["python", "-c", run, choices]
    words = ["baton", "train", ".", "--model", spec.model, "--task", spec.task, "--inputs", str(spec.inputs)]
    words += ["--scheme", spec.scheme, "--horizon", f"{spec.horizon_s:g}", "--sampling", spec.sampling]
    words += [] if spec.buffer_s is None else ["--buffer", f"{spec.buffer_s:g}"]
    words += ["--folds", str(spec.folds)] if spec.folds else []
    return words + [flag for flag, given in (("--multilabel", spec.multilabel), ("--quick", spec.quick)) if given]


def _pins() -> str:
    pins = ""
    for name in _PINNED:
        with suppress(metadata.PackageNotFoundError):
            pins += f"{name}=={metadata.version(name).partition('+')[0]}\n"
    return pins
