"""The one parser of every model's answers. It never guesses: what is not plainly one answer is no answer."""

import re

from baton_models.tables import ACTIONS

MAX_CHARACTERS = 20_000

_THOUGHT = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_DECORATION = str.maketrans("’", "'", '*`"{}[]#')
_REFUSAL = re.compile(
    r"\b(sorry|apologi[sz]e|unable|impossible|as an ai|not (able|possible|enough)|insufficient"
    r"|(i|we) (can ?not|can't|could ?not|couldn't|won't|will not|do not|don't|decline|refuse|must decline)"
    r"|(can ?not|can't) (be )?(determine|tell|say|predict|assist|help|answer|provide)\w*)\b"
)
_LABEL = r"(?:(?:the |my )?(?:final )?(?:answer|probability|action)(?: is:?|:| =) ?|the car (?:is|was) )?"
_ANSWER = {
    "action": "|".join(re.sub("(?<=.)([A-Z])", r"[ _-]?\1", action).lower() for action in ACTIONS),
    "probability": r"(?:\d{1,3}(?:\.\d+)?|\.\d+)(?: ?%)?",
}
# A reason may follow a word or a decimal. After a whole number it would make "1. The road…" an answer.
_LINES = {
    form: re.compile(rf"{_LABEL}({answer})(?:\.?|(?:(?<=[a-z%])|(?<=\.\d)|(?<=\.\d\d))\. [a-z].*)", re.ASCII)
    for form, answer in _ANSWER.items()
}
_ACTIONS = {action.lower(): action for action in ACTIONS}


def parse(task: str, text: str) -> str | float | None:
    """An action's name, or a probability. None for a refusal, for no answer, and for several."""
    if len(text) > MAX_CHARACTERS:
        return None
    text = _THOUGHT.sub("", text).translate(_DECORATION).lower()
    if _REFUSAL.search(text):
        return None
    form, value = ("action", _action) if task == "action" else ("probability", _probability)
    matches = (_LINES[form].fullmatch(" ".join(line.split())) for line in text.splitlines())
    answers = {value(match[1]) for match in matches if match}
    return answers.pop() if len(answers) == 1 else None


def _action(word: str) -> str | float | None:
    return _ACTIONS[re.sub("[ _-]", "", word)]


def _probability(number: str) -> str | float | None:
    value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    return value if value <= 1 else None
