"""How scores are worded wherever they are shown: the terminal, the report, Markdown and LaTeX.

A `row` is one metric's row of a table of scores, with `value`, `low` and `high`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from baton_models.support.wording import counted

Row = Mapping[str, Any]

NULL = "null"
FEW_CONTRIBUTORS = 10
SIMULATED = "The drives are simulated: these scores say nothing about real driving."
QUICK = "quick: one seed, no grid and a small model; not the protocol's result."
OVER_SEEDS = "± is the deviation over seeds."
OLDER_CODE = "older code: the model has changed since this fit; `baton train` fits it anew."

TITLES = {
    "auprc": "AUPRC",
    "event_auprc": "event AUPRC",
    "auroc": "AUROC",
    "f1": "F1",
    "base_rate": "base rate",
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
    "macro_ap": "macro AP",
}
HEADLINES = {
    "auprc": ("auprc", "event_auprc", "auroc", "base_rate"),
    "macro_f1": ("macro_f1", "accuracy"),
    "macro_ap": ("macro_ap",),
}
"""The metric that ranks the models of a task, and the metrics that a short table shows with it."""

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def headline(task: str, multilabel: bool = False) -> str:
    return "auprc" if task != "action" else "macro_ap" if multilabel else "macro_f1"


def value_text(row: Row, deviation: bool = False, form: str = ".3f") -> str:
    """`0.550`, or with the deviation over seeds, `0.550 ±0.012`."""
    if row["value"] is None:
        return NULL
    return f"{row['value']:{form}}" + (f" ±{row['std']:{form}}" if deviation else "")


def interval_text(low: float | None, high: float | None, form: str = ".3f") -> str:
    return NULL if low is None else f"{low:{form}} to {high:{form}}"


def difference_text(difference: float | None, low: float | None, high: float | None) -> str:
    """`+0.041 (+0.014 to +0.075)`"""
    return NULL if difference is None else f"{difference:+.3f} ({interval_text(low, high, '+.3f')})"


def excludes_zero(low: float | None, high: float | None) -> bool:
    return low is not None and high is not None and not low <= 0 <= high


def caution(contributors: float, events: float | None = None, min_events: int = 0, task: str = "") -> str:
    """A sentence for scores that rest on too few contributors or events, or else nothing."""
    people = counted(contributors, "contributor")
    if events is not None and events < min_events:
        return f"With {people} and {counted(events, f'{task} event'.strip())} in test, the scores mean little."
    return f"With {people} in test, the scores mean little for other drivers." * (contributors < FEW_CONTRIBUTORS)


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def latex_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A float for the booktabs package. The first column is the rows' labels."""
    titles, *lines = (" & ".join(map(latex_text, row)) + r" \\" for row in (header, *rows))
    opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{latex_text(caption)}}}"]
    table = [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule", titles, r"\midrule", *lines]
    return "\n".join([*opening, *table, r"\bottomrule", r"\end{tabular}", r"\end{table}"])
