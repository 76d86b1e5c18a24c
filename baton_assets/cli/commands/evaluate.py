"""Score a file of predictions on the test part.

Every test window needs one row. Rows for val are optional: the metrics that need a threshold are null without them.
For actions, give a column `label` with the predicted action, or a column of scores for each action. With `--folds`,
every window needs its out-of-fold score, and rows for val need a column `fold`.
"""

from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.results import print_scores
from baton_assets.cli.window_options import TASK_HELP, Buffer, Folds, Horizon, Multilabel, Sampling, Scheme, Subset
from baton_models.analysis.sides import file_side
from baton_models.loader.benchmark import Benchmark
from baton_models.metrics.bootstrap import summarise
from baton_models.metrics.evaluation import measure_part
from baton_models.training.finding import window_choice

app = typer.Typer()


@app.command()
def evaluate(
    version: VersionOrDir,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or Parquet with the columns window_id and score.")],
    task: Annotated[str, typer.Option(metavar="NAME", help=TASK_HELP)],
    sampling: Sampling = "sampled",
    horizon: Horizon = None,
    scheme: Scheme = None,
    buffer: Buffer = None,
    multilabel: Multilabel = False,
    folds: Folds = None,
    route: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Score only this test route; repeatable.")
    ] = None,
    subset: Subset = False,
    form: FormatOption = "table",
    home: HomeOption = None,
) -> None:
    bench = Benchmark(version_folder(version, home))
    given = {"task": task, "horizon": horizon, "scheme": scheme, "buffer": buffer, "multilabel": multilabel}
    choice = window_choice(given | {"folds": folds}) | {"sampling": sampling}
    side = file_side(bench, file, choice, routes=route or (), subset=subset)
    table = summarise([measure_part(side.seeds[0], "test")]).drop("std")
    print_scores(table, ["value"], bench, choice, {"predictions": side}, form)
