"""A recipe's formulas: SQL expressions over the channels of one grid row.

A formula may hold only numbers, operators, channels and the words listed here. With no quote, SELECT, aggregate or
window among them, it can reach neither a file nor another row.
"""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

MAX_LENGTH = 1000
MAX_DEPTH = 20
LARGEST = 1e9
"""A standing car's speed is logged as 1e-30 or so, not as 0. A quotient of that is no value, and would wreck a fit."""
KEYWORDS = ("and", "between", "case", "else", "end", "false", "in", "is", "not", "null", "or", "then", "true", "when")
FUNCTIONS = (
    *("abs", "sign", "round", "floor", "ceil", "least", "greatest", "coalesce", "nullif", "if"),
    *("sqrt", "pow", "power", "exp", "ln", "log10", "sin", "cos", "tan", "atan", "atan2", "radians", "degrees", "pi"),
)
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)|(?P<word>[a-z_]\w*)|(?P<operator><=|>=|<>|!=|[-+*/%(),<>=])|\S",
    re.IGNORECASE | re.ASCII,
)


def parse(sql: str, channels: Collection[str]) -> tuple["pl.Expr", list[str]]:
    """The formula as a Float32 that is null where it is undefined or past LARGEST, and the channels that it reads.

    Evaluate it on Float64 columns. Raises ValueError for anything that is not such a formula.
    """
    import polars as pl  # here, so that a command which only reads a plain recipe starts quickly

    spelt = {name.lower(): name for name in channels}
    words, read, depth = list[str](), list[str](), 0
    for token in _TOKEN.finditer(sql):
        word = token[0].lower()
        depth += (word in ("(", "case")) - (word in (")", "end"))
        if not 0 <= depth <= MAX_DEPTH:
            raise ValueError(f"its brackets don't pair up, or are nested more than {MAX_DEPTH} deep")
        if word in spelt:
            read.append(spelt[word])
            word = f'"{spelt[word]}"'
        elif token["word"] and word not in (*KEYWORDS, *FUNCTIONS):
            raise ValueError(
                f"{token[0]!r} is neither a channel nor one of the functions of a single row ({', '.join(FUNCTIONS)})"
            )
        elif not token.lastgroup:
            raise ValueError(f"{token[0]!r} has no place in a formula, which holds channels, numbers and operators")
        elif word == "*" and not (words and (words[-1][0] in '")' or words[-1][0].isdigit() or words[-1] == "end")):
            raise ValueError("it is not a valid expression: * must follow a value")  # else it means all columns
        elif token["number"] and not word.isdigit():
            word = f"{float(word):.17e}"  # SQL would take 0.1 as a decimal, and round its quotients
        words.append(word)
    if not read:
        raise ValueError("it reads no channel")
    try:
        value = pl.sql_expr(f"({' '.join(words)})").cast(pl.Float32)
        pl.DataFrame(dict.fromkeys(read, 1.0)).select(value)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"it is not a valid expression: {str(error).splitlines()[0]}") from None
    return pl.when(value.abs() < LARGEST).then(value), list(dict.fromkeys(read))
