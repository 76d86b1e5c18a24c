"""From stored answers to scores. Every drawn window is accounted for, and only a parsed answer is scored."""

from pathlib import Path

import polars as pl

from baton_assets.zero_shot.answers import Answer
from baton_assets.zero_shot.asking import answer_file
from baton_assets.zero_shot.parsing import parse
from baton_assets.zero_shot.questions import Question, Row
from baton_models import Benchmark

FATES = ("parsed", "unparsed", "no_frames", "unanswered")
MAX_UNPARSED_SHARE = 0.15
# Events, alarm budgets and thresholds need whole routes or a val part, and a draw has neither.
_METRICS = (
    r"^(auprc|auroc|precision_at_recall_80|base_rate|positives|contributors|macro_f1|accuracy|(f1|confusion)_[A-Z].*)$"
)


def predictions(row: Row, folder: Path, no_frames: set[str]) -> pl.DataFrame:
    """window_id, fate, answer, default_temperature, and `label` for actions or `score` for transitions."""

    def judge(question: Question) -> tuple[str, str | None, bool, str | float | None]:
        if not (file := answer_file(folder, question)).exists():
            return "no_frames" if question.key in no_frames else "unanswered", None, False, None
        answer = Answer.model_validate_json(file.read_bytes())
        value = parse(row.task, answer.text) if answer.whole else None
        return "unparsed" if value is None else "parsed", answer.text, answer.default_temperature, value

    predicted = {"label": pl.String} if row.task == "action" else {"score": pl.Float64}
    schema = {"fate": pl.String, "answer": pl.String, "default_temperature": pl.Boolean, **predicted}
    table = pl.DataFrame(map(judge, row.questions), schema, orient="row")
    return table.insert_column(0, row.windows["window_id"])


def scores(bench: Benchmark, row: Row, predicted: pl.DataFrame) -> pl.DataFrame:
    """A row per metric, with the count of each fate and the marks that it calls for."""
    parsed = predicted["fate"] == "parsed"
    table = bench.evaluate(row.windows.filter(parsed), predicted.filter(parsed)).table
    counts = {fate: len(predicted.filter(fate=fate)) for fate in FATES}
    return table.filter(pl.col("metric").str.contains(_METRICS)).select(
        pl.lit(row.task).alias("task"),
        pl.lit(row.inputs).alias("inputs"),
        pl.all(),
        drawn=pl.lit(len(predicted), pl.Int64),
        **{fate: pl.lit(count, pl.Int64) for fate, count in counts.items()},
        starred=counts["unparsed"] > MAX_UNPARSED_SHARE * (counts["parsed"] + counts["unparsed"]),
        # The signals in the text are among those that define the action.
        leaks=(row.task, row.inputs) == ("action", "full"),
        default_temperature=predicted["default_temperature"].any(),
    )
