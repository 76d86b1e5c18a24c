"""A zero-shot run on a home's version, in step with withdrawals."""

from dataclasses import dataclass

import polars as pl

from baton_assets.home.folder import Home
from baton_assets.home.guard import watched
from baton_assets.zero_shot import scoring
from baton_assets.zero_shot.answers import Model
from baton_assets.zero_shot.asking import Outcome, ask_missing
from baton_assets.zero_shot.draw import drawn_part
from baton_assets.zero_shot.questions import plan_rows
from baton_assets.zero_shot.request import Request
from baton_models import Benchmark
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


def run_zero_shot(home: Home, version: str, request: Request) -> Result:
    """Ask what has not been answered, then score and store each row."""
    with home.lock(f"zero-shot-{version}"), watched(home, version) as guard:
        bench = Benchmark(home.versions / version)
        rows, model = plan_rows(bench, request), open_model(request)
        folder, questions = model.folder(bench.folder), [question for row in rows for question in row.questions]
        outcome = ask_missing(home, version, questions, model, folder, guard)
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
            predicted = scoring.predictions(row, folder, outcome.no_frames)
            tables.append(scoring.scores(bench, row, predicted).select(*about, pl.all()))
            with guard():
                write_table(folder / "predictions" / f"{row.task}-{row.inputs}{variant}.parquet", predicted)
                write_table(folder / "scores" / f"{row.task}-{row.inputs}{variant}.parquet", tables[-1])
        return Result(pl.concat(tables), outcome)
