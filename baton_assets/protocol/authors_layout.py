"""The authors' files and their columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from baton_models.schema.recipe import Recipe
from baton_models.support.errors import BatonError
from baton_models.tables import ACTIONS, KINDS, RULES, SCHEMES

WHO = ("route_id", "driver_id", "vehicle_model")
FLAGS = ("has_qcamera", "has_dcamera", "has_radar", "has_driver_state", "has_gps", "has_imu")
TIMES = ("event_time_sec", "timestamp", "start_time_sec", "end_time_sec", "nearest_event_time")
"""The columns that are on a bundle's own clock."""
ROUTES, ACTION_LABELS = "routes.csv", "action_labels.csv"
ACTION_SAMPLES, MULTILABEL_SAMPLES = "task1_action_samples.csv", "task1_action_samples_multilabel.csv"
EVENTS = {"handover": "activation_events_or.csv", "takeover": "takeover_events_or.csv"}
SAFE_HORIZON_S = 3.0
"""The one horizon for which they publish anticipation windows."""
BUFFERED = {
    f"task3_takeover_samples_h3_antsafe_b{round(10 * buffer_s):02}.csv": buffer_s for buffer_s in (0.5, 1.5, 2.0)
}
"""Their anticipation windows at other buffers than 1 s. These are read and given back, and never made."""
TEMPORAL_SPLIT = "split_within_device_temporal.json"
"""Their name for the file of `within_driver`."""
BENCHMARK_V2 = {
    ROUTES: "93ce7fa4f97fcd84d0502fc5c7988ec5a885cc147b627b5c88cc2cd6aa0fba0b",
    "task2_activation_samples_h3.csv": "81f07c608f722951f49f15a7d78d253a54960a64a49a60d64428f05a0122f325",
    "task3_takeover_samples_h3.csv": "5b80e98df29bb06b3371f06ca20a5cfb0e87dcedba16dcd0c6d2f7df9a645c31",
    "split_cross_driver.json": "7777b9d42c8370eddc5bb2f6f1bee107de907af07c2491aa716b00c02e1d79ac",
}
"""The tables behind the paper's headline figures, by the SHA-256 that the authors publish for each."""
FEATURE_FOLDERS = {"video_road": "vjepa2_front_video_features", "video_cabin": "vjepa2_cabin_video_features"}
"""In `data/` of their repository. A file is named after its route id, and each row is stamped at its clip's end."""
RECORD = "export.json"

_SAMPLE = ("sample_id", *WHO, "start_time_sec", "end_time_sec", "input_window_sec")
_MULTILABEL = tuple(f"ml_{rule}" for rule in RULES)


@dataclass(frozen=True)
class Sheet:
    columns: tuple[str, ...]
    needed: tuple[str, ...]
    """What adoption reads. The other columns are only kept."""
    optional: tuple[str, ...] = ()
    """Kept if they are there, and never made."""


def samples_file(task: str, horizon_s: float) -> str:
    stem = "task2_activation" if task == "handover" else "task3_takeover"
    return f"{stem}_samples_h{horizon_s:g}{'_antsafe' if task == 'anticipation' else ''}.csv"


def split_file(scheme: str) -> str:
    return f"split_{scheme}.json"


def transition_families(recipe: Recipe) -> list[tuple[str, float]]:
    """Each task and horizon that has a file of samples."""
    horizons = sorted(set(recipe.windows.horizons_s))
    safe = [("anticipation", SAFE_HORIZON_S)] if SAFE_HORIZON_S in horizons else []
    return [*((kind, horizon) for kind in KINDS for horizon in horizons), *safe]


def sheets(recipe: Recipe) -> dict[str, Sheet]:
    about_route = ("has_planning", "op_version", "device_type", "adas_frac_or", "n_activations", "n_takeovers")
    about_event = ("event_time_sec", "pre_context_sec", "post_context_sec", "event_type", "definition_version")
    about_second = ("action_label", "action_source_rule", "adas_active", "vego", "aego", "steer_deg")
    action, labelled = (*_SAMPLE, "label", "current_adas_state", *FLAGS), ("route_id", "end_time_sec", "label")
    transition = (*_SAMPLE, "horizon_sec", "label", "current_adas_state", "nearest_event_time", *FLAGS)
    return {
        ROUTES: Sheet((*WHO, "duration_sec", "n_segments", *FLAGS, *about_route, "driving_mode"), ("route_id",)),
        **{file: Sheet(("event_id", *WHO, *about_event), ("route_id", "event_time_sec")) for file in EVENTS.values()},
        ACTION_LABELS: Sheet(("route_id", "timestamp", *about_second), ("route_id", "timestamp", "action_label")),
        ACTION_SAMPLES: Sheet(action, labelled),
        MULTILABEL_SAMPLES: Sheet((*action, *_MULTILABEL), (*labelled, *_MULTILABEL), (f"ml_{ACTIONS[-1]}",)),
        **{samples_file(*family): Sheet(transition, labelled) for family in transition_families(recipe)},
    }


def readable_sheets(recipe: Recipe) -> dict[str, Sheet]:
    """Those that Baton can make, and those that it only reads."""
    made = sheets(recipe)
    safe = made.get(samples_file("anticipation", SAFE_HORIZON_S))
    return made | (dict.fromkeys(BUFFERED, safe) if safe else {})


def table_names(recipe: Recipe) -> list[str]:
    """Every file of an export that lists routes."""
    return [*readable_sheets(recipe), *map(split_file, SCHEMES), TEMPORAL_SPLIT]


class Record(BaseModel):
    """What an export says of itself, beside the authors' files, which have no place for it."""

    kind: Literal["Baton export"] = "Baton export"
    version: str
    revision: int
    simulated: bool
    recipe: Recipe
    routes: dict[str, str]
    """By its pseudonym, each route's id in the tables."""


def read_record(folder: Path) -> Record | None:
    """None for a folder that Baton did not export."""
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise BatonError(f"{folder / RECORD} is damaged: {error.errors()[0]['msg']}") from None
