"""Every study, as data. A cell is the run that its row's and its column's choices name together."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from baton_models.schema.channels import STREAMS
from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Line:
    """A row or a column."""

    label: str
    choices: dict[str, Any] = field(default_factory=dict)
    """As RunSpec takes them."""
    tasks: tuple[str, ...] = ()
    """A row that names tasks is blank in the columns of the others."""
    hidden: tuple[str, ...] = ()
    """The streams that are taken from the trained model at test time."""
    file: Path | None = None
    """A user's predictions, which take the place of a run."""
    columns: tuple[str, ...] = ()
    """A row that names columns is blank in the others."""
    encoder: str | None = None
    """A row that names a video encoder reads no other's features."""
    part: str = "test"
    """The part that a column is scored on."""


@dataclass(frozen=True)
class Study:
    title: str
    rows: tuple[Line, ...]
    columns: tuple[Line, ...]
    against: str | None = None
    """The row that each other one is compared with, by paired draws on the windows that both scored."""
    identical: bool = False
    """Every row is scored on the windows of the row `against` alone."""


def _line(label: str, *, tasks: tuple[str, ...] = (), hidden: tuple[str, ...] = (), **choices: Any) -> Line:
    return Line(label, choices, tasks, hidden)


def _models(*names: str, **choices: Any) -> tuple[Line, ...]:
    return tuple(_line(name, model=name, **choices) for name in names)


def _tasks(*names: str) -> tuple[Line, ...]:
    return tuple(_line(name, task=name) for name in names)


def _reading(label: str, streams: tuple[str, ...], features: tuple[str, ...]) -> Line:
    narrowed = None if streams == _STREAMS else streams
    return _line(label, model="gru", streams=narrowed, options={"features": ",".join(features)})


def _trees_on(label: str, blocks: str, **choices: Any) -> Line:
    return _line(label, model="baton_wm", options={"blocks": blocks}, **choices)


def _stream_removal(name: str, **choices: Any) -> Study:
    rows = (_line(f"without {stream}", hidden=(stream,), **choices) for stream in ("signals", *_VIDEO))
    title = f"One stream taken from a trained {name} at test time"
    return Study(title, (_line("all", **choices), *rows), _tasks(*_KINDS), against="all")


def _but(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)


_KINDS = ("handover", "takeover")
_TRANSITIONS = (*_KINDS, "anticipation")
_STREAMS = tuple(STREAMS)
_VIDEO = ("video_road", "video_cabin")
_SEEN = (*_VIDEO, "pose")
_FUSION = _line(
    "transformer with video", tasks=_TRANSITIONS, model="transformer", options={"features": ",".join(_VIDEO)}
)
_PLUS = _line(
    "baton_plus with video and pose", tasks=_TRANSITIONS, model="baton_plus", options={"features": ",".join(_SEEN)}
)
_ROAD_VIDEO = _reading("gru, road video alone", (), ("video_road",))
_SWEPT = _models("base_rate", "xgboost", "gru", "baton_wm")
_TEN_SEEDS = (42, 123, 7, 0, 1, 2, 3, 4, 5, 6)
_BLOCKS = (
    "statistics",
    "pose",
    "latent_wm",
    "statistics,pose",
    "statistics,latent_wm",
    "statistics,latent_wm,pose",
)

STUDIES: dict[str, Study] = {
    "main": Study(
        "Every baseline on every task",
        (
            *_models("base_rate", "lr", "xgboost", "gru", "tcn", "transformer"),
            _FUSION,
            *_models("rg_hbt_q", tasks=_TRANSITIONS),
            *_models("di_rg_hbt_q", tasks=_KINDS),
            *_models("lcat", "lcat_distilled", "lcat_privileged", tasks=("anticipation",)),
            *_models("late_fusion", "latent_wm", "baton_wm", "baton_plus", tasks=_TRANSITIONS),
            _PLUS,
        ),
        _tasks(*_TRANSITIONS, "action"),
    ),
    "horizons": Study(
        "Horizons of 1, 3 and 5 s",
        _SWEPT,
        tuple(_line(f"{task}, {h} s", task=task, horizon_s=h) for task in _KINDS for h in (1, 3, 5)),
    ),
    "schemes": Study(
        "What is held out",
        tuple(
            _line(f"{row.label}, {scheme}", scheme=scheme, **row.choices)
            for row in _SWEPT
            for scheme in ("cross_driver", "cross_vehicle", "random", "within_driver")
        ),
        _tasks(*_KINDS),
    ),
    "modality_alone": Study(
        "Each modality alone, read by gru",
        (
            _reading("all signals", _STREAMS, ()),
            *(_reading(name, (name,), ()) for name in _STREAMS),
            *(_reading(name, (), (name,)) for name in (*_SEEN, "road")),
        ),
        _tasks(*_KINDS),
        against="all signals",
    ),
    "modality_left_out": Study(
        "Each modality left out of gru, from signals, video and pose",
        (
            _reading("all", _STREAMS, _SEEN),
            *(_reading(f"without {name}", _but(_STREAMS, name), _but(_SEEN, name)) for name in (*_STREAMS, *_SEEN)),
            _reading("with road", _STREAMS, (*_SEEN, "road")),
        ),
        _tasks(*_KINDS),
        against="all",
    ),
    "stream_removal": _stream_removal("rg_hbt_q", model="rg_hbt_q"),
    "stream_removal_transformer": _stream_removal(_FUSION.label, **_FUSION.choices),
    "no_dms": Study(
        "With and without the driver's state, over ten seeds",
        (
            *(
                _line(f"{model}, {inputs}", model=model, inputs=inputs, seeds=_TEN_SEEDS)
                for model in ("xgboost", "rg_hbt_q", "baton_wm")
                for inputs in ("leak_safe", "no_dms")
            ),
            _line("di_rg_hbt_q, no_dms", model="di_rg_hbt_q", seeds=_TEN_SEEDS),
            _trees_on("trees on video", "video", inputs="no_dms", seeds=_TEN_SEEDS),
            _trees_on("trees on no_dms and video", "statistics,video", inputs="no_dms", seeds=_TEN_SEEDS),
        ),
        _tasks(*_KINDS),
        against="xgboost, leak_safe",
    ),
    "blocks": Study(
        "BATON-WM block by block",
        (
            *(_trees_on(names.replace(",", " + "), names) for names in _BLOCKS),
            replace(_trees_on("statistics + latent_wm on ViT-g", "statistics,latent_wm"), encoder="vjepa2-vitg"),
        ),
        _tasks(*_KINDS),
        against="statistics",
    ),
    "buffers": Study(
        "Anticipation by the time left before the driver's first input",
        _models("base_rate", "xgboost", "baton_wm", "lcat", task="anticipation"),
        tuple(_line(f"{seconds:g} s", buffer_s=seconds) for seconds in (0.5, 1, 1.5, 2)),
    ),
    "context": Study(
        "Anticipation by the length of lcat's context",
        tuple(_line(f"{seconds} s", model="lcat", options={"context_s": seconds}) for seconds in (5, 10, 20, 40)),
        _tasks("anticipation"),
        against="5 s",
    ),
    "attempts": Study(
        "Further attempts at anticipation",
        _models("xgboost", "baton_wm", "latent_wm", "late_fusion", "lcat", "lcat_distilled", "lcat_privileged"),
        _tasks("anticipation"),
        against="xgboost",
    ),
    "feature_sets": Study(
        "Anticipation by feature set, beside the detection of takeovers",
        (
            *_models("base_rate", task="anticipation"),
            _line("statistics", model="xgboost", task="anticipation"),
            _line("statistics + pose", model="baton_wm", task="anticipation"),
            _trees_on("statistics + latent_wm", "statistics,latent_wm", task="anticipation"),
            _line("detection, from statistics", model="xgboost", task="takeover"),
        ),
        (Line("val", part="val"), Line("test")),
    ),
    "actions": Study(
        "Actions without the signals that define them",
        (
            *_models("base_rate"),
            *(
                _line(f"{model}, {inputs}", model=model, inputs=inputs)
                for model in ("xgboost", "gru")
                for inputs in ("full", "rule_free")
            ),
            _ROAD_VIDEO,
        ),
        _tasks("action"),
    ),
    "multilabel": Study(
        "Multi-label actions",
        (
            *_models("base_rate", "lr", "xgboost", "gru", multilabel=True),
            Line(_ROAD_VIDEO.label, _ROAD_VIDEO.choices | {"multilabel": True}, columns=("rule_free",)),
        ),
        tuple(_line(inputs, task="action", inputs=inputs) for inputs in ("full", "rule_free")),
    ),
    "openpilot": Study(
        "openpilot's own forecast, and the baselines on the same windows",
        _models("openpilot", "base_rate", "xgboost", "baton_wm", "baton_plus"),
        _tasks("takeover", "anticipation"),
        against="openpilot",
        identical=True,
    ),
    "baton_plus": Study(
        "baton_plus against xgboost",
        (
            *_models("xgboost"),
            _line("xgboost fitted on continuous", model="xgboost", sampling="continuous"),
            *_models("baton_plus", "baton_wm"),
            _PLUS,
        ),
        _tasks(*_TRANSITIONS),
        against="xgboost",
    ),
}


def find_study(name: str) -> Study:
    if name not in STUDIES:
        raise UsageError(f"unknown study {name!r}; choose from {', '.join(STUDIES)}")
    return STUDIES[name]
