"""A zero-shot run on a home's version, in three steps: draw, ask and score.

Each step stands alone and is safe to repeat. None writes anything once a withdrawal has changed the version.
"""

from dataclasses import dataclass

import polars as pl

from baton_assets.home.folder import Home
from baton_assets.home.guard import watched
from baton_assets.zero_shot import scoring
from baton_assets.zero_shot.answers import Model
from baton_assets.zero_shot.asking import Outcome, ask_missing, without_frames
from baton_assets.zero_shot.draw import drawn_part
from baton_assets.zero_shot.questions import Row, plan_rows
from baton_assets.zero_shot.request import Request
from baton_models import Benchmark
from baton_models.store.folder import VersionFolder
from baton_models.support.files import write_table


@dataclass(frozen=True)
class Result:
    scores: pl.DataFrame
    outcome: Outcome


def open_model(request: Request) -> Model:
    if request.endpoint is None:
        from baton_assets.zero_shot.local import local_model

        return local_model(request.model)
    from baton_assets.zero_shot.endpoint import endpoint_model

    return endpoint_model(request.model, request.endpoint)


def draw(home: Home, version: str, request: Request) -> list[Row]:
    """The drawn windows and their questions, for each task and input. They follow from the version alone."""
    with watched(home, version):
        return plan_rows(Benchmark(home.versions / version), request)


def ask(home: Home, version: str, request: Request) -> Outcome:
    """Put the questions that have no stored answer to the model."""
    with home.lock(f"zero-shot-{version}"), watched(home, version) as guard:
        questions = [question for row in draw(home, version, request) for question in row.questions]
        model = open_model(request)
        return ask_missing(home, version, questions, model, model.folder(VersionFolder(home.versions / version)), guard)


def score(home: Home, version: str, request: Request) -> pl.DataFrame:
    """Score the stored answers, and store each row's predictions and scores. Nothing is asked."""
    with home.lock(f"zero-shot-{version}"), watched(home, version) as guard:
        bench, model = Benchmark(home.versions / version), open_model(request)
        rows, folder = plan_rows(bench, request), model.folder(bench.folder)
        about = [
            pl.lit(version).alias("version"),
            pl.lit(bench.info.revision, pl.Int64).alias("revision"),
            pl.lit(bench.info.simulated).alias("simulated"),
            pl.lit(model.name).alias("model"),
            pl.lit(drawn_part(bench)).alias("part"),
            pl.lit(request.limit, pl.Int64).alias("limit"),
        ]
        variant = f"-first{request.limit}" if request.limit else ""
        tables = []
        for row in rows:
            predicted = scoring.predictions(row, folder, without_frames(folder))
            tables.append(scoring.scores(bench, row, predicted).select(*about, pl.all()))
            with guard():
                write_table(folder / "predictions" / f"{row.task}-{row.inputs}{variant}.parquet", predicted)
                write_table(folder / "scores" / f"{row.task}-{row.inputs}{variant}.parquet", tables[-1])
        return pl.concat(tables)


def run_zero_shot(home: Home, version: str, request: Request) -> Result:
    with watched(home, version):
        outcome = ask(home, version, request)
        return Result(score(home, version, request), outcome)
