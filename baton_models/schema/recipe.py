"""Every threshold of the protocol, as one typed recipe that is stored with each version."""

import hashlib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from baton_models.schema import own_channels
from baton_models.schema.own_channels import OwnChannel
from baton_models.schema.tasks import Trigger
from baton_models.support.errors import UsageError

TOLERANCE_S = 1e-6
"""Two times closer than this are the same instant."""

Seconds = Annotated[float, Field(ge=0, le=3600)]
Step = Annotated[float, Field(ge=0.01, le=600)]
Share = Annotated[float, Field(ge=0, le=1)]
Flag = Literal["cc_latActive", "cruiseState_enabled"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


class Signals(Section):
    max_gap_s: Step = 2.0
    """A longer pause between vehicle rows ends a stretch."""
    grid_hz: int = Field(default=50, ge=1, le=200)
    """Grid points a second."""
    max_age_s: Seconds = 2.0
    """A grid point is null once its channel's last row is older."""


class Quality(Section):
    min_duration_s: Seconds = 30.0
    """The least time that a route's stretches must cover."""
    min_complete_share: Share = 0.9
    """The least share of vehicle rows with speed and an engagement flag."""
    max_bad_share: Share = 0.1
    """The most of a channel's rows that may hold an impossible or unreadable value. Those are null."""


class Events(Section):
    blip_s: Seconds = 1.0
    """A shorter inner run takes the state of the run before it."""
    min_active_s: Seconds = 2.0
    """Shorter active episodes are dropped."""
    min_manual_s: Seconds = 1.0
    """Shorter manual episodes are dropped."""
    min_spacing_s: Seconds = 2.0
    """The least time between two kept events of one kind."""
    subtype_offset_s: Seconds = 0.5
    """The flags are compared this long before and after an event."""
    override_lookback_s: Seconds = 3.0
    """How far before a takeover its override onset is sought. Windows with a longer horizon search that far."""
    flags: tuple[Flag, ...] = Field(default=("cc_latActive", "cruiseState_enabled"), min_length=1)
    """The car is active while one of these is set. Name one to get the events of one axis."""
    triggers: tuple[Trigger, ...] | None = Field(default=None, min_length=1)
    """If given, only takeovers with one of these triggers are positive, and the others' windows are left out."""

    @field_validator("flags", "triggers")
    @classmethod
    def _in_one_order(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(sorted(set(names)))


class Actions(Section):
    stopped_speed: float = 0.5
    """Stopped below this speed (m/s)."""
    lane_change_angle: float = 5.0
    """LaneChange above this steering angle with a blinker on (°)."""
    turning_angle: float = 10.0
    """Turning above this steering angle (°)."""
    braking_accel: float = -0.35
    """Braking below this acceleration (m/s²)."""
    accelerating_accel: float = 0.37
    """Accelerating above this acceleration (m/s²)."""
    following_distance: float = 60.0
    """CarFollowing with a lead nearer than this (m)."""
    following_accel: float = 1.0
    """CarFollowing only while the acceleration is within this of zero (m/s²)."""


class Windows(Section):
    length_s: float = Field(default=5.0, ge=1, le=60)
    """The length of a window."""
    horizons_s: tuple[Step, ...] = Field(default=(1.0, 3.0, 5.0), min_length=1, max_length=10)
    """How far ahead an event counts."""
    step_s: Step = 0.5
    """The step of sampled positives, continuous windows and action windows."""
    negative_step_s: Step = 2.0
    """The step of sampled negative candidates."""
    negative_margin_s: Seconds = 2.0
    """A sampled negative has no event this long before its end or after its horizon."""
    negatives_per_event_second: int = Field(default=30, ge=0)
    """Negatives kept per event and second of horizon."""
    max_negatives: int = Field(default=1000, ge=0)
    """The most negatives kept per route, task and horizon."""
    anticipation_buffer_s: Seconds = 1.0
    """An anticipation positive ends at least this long before the override onset."""
    seed: int = Field(default=42, ge=0)
    """Seeds the draw of negatives, together with the route."""


class Splits(Section):
    shares: tuple[Share, Share, Share] = (0.7, 0.15, 0.15)
    """The shares of routes in train, val and test."""
    seed: int = Field(default=42, ge=0)
    """Seeds the order in which groups are placed."""

    @model_validator(mode="after")
    def _whole(self) -> "Splits":
        if abs(sum(self.shares) - 1) > 1e-9 or min(self.shares) == 0:
            raise ValueError("shares must each be above 0 and add up to 1")
        return self


class Audit(Section):
    min_events: int = Field(default=30, ge=1)
    """With fewer events, a probe or a comparison of null shares does not judge."""
    max_null_share_gap: Share = 0.1
    """The most that a stream's null share may differ between positives and negatives."""
    max_feature_auroc: Share = 0.98
    """No allowed statistic alone may reach this AUROC."""
    max_tree_auprc: Share = 0.95
    """A small tree on the allowed statistics must stay under this AUPRC."""
    tree_depth: int = Field(default=3, ge=1, le=10)
    """The depth of that tree."""
    causality_windows: int = Field(default=20, ge=1)
    """How many windows are rebuilt from a recording cut off at their end."""


class Recipe(Section):
    signals: Signals = Signals()
    quality: Quality = Quality()
    events: Events = Events()
    actions: Actions = Actions()
    windows: Windows = Windows()
    splits: Splits = Splits()
    audit: Audit = Audit()
    channels: dict[str, OwnChannel] = Field(default={}, max_length=own_channels.MAX_CHANNELS)

    @field_validator("channels")
    @classmethod
    def _computable(cls, channels: dict[str, OwnChannel]) -> dict[str, OwnChannel]:
        own_channels.declared(channels)
        return dict(sorted(channels.items()))

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def changes_from(self, old: "Recipe") -> list[tuple[str, object, object]]:
        """Each setting that differs, as `section.name`, with its old and its new value. None stands for absent."""
        before, after = (
            {
                f"{section}.{name}": value
                for section, values in one._settings().items()
                for name, value in values.items()
            }
            for one in (old, self)
        )
        changes = ((name, before.get(name), after.get(name)) for name in before | after)
        return [(name, was, now) for name, was, now in changes if was != now]

    def _settings(self) -> dict[str, dict[str, object]]:
        """A private channel is given by its digest, since changelogs are published."""
        own: dict[str, Any] = {name: one.model_dump_json(exclude_defaults=True) for name, one in self.channels.items()}
        for name in (channel.name for channel in own_channels.declared(self.channels) if channel.private):
            own[name] = f"private ({hashlib.sha256(own[name].encode()).hexdigest()[:6]})"
        return self.model_dump() | {"channels": own}

    @property
    def own_choices(self) -> list[str]:
        """The settings that give other inputs, labels or windows than the protocol's. Every score names them."""
        changed = (name for name, *_ in self.changes_from(Recipe()))
        return [name for name in changed if name.partition(".")[0] not in ("quality", "splits", "audit")]

    @property
    def window_points(self) -> int:
        return round(self.windows.length_s * self.signals.grid_hz)


def read_recipe(path: Path) -> Recipe:
    """Read a TOML file that names the thresholds which differ from the protocol's."""
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise UsageError(f"{path}: {faults.replace('Value error, ', '')}") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: not a readable TOML recipe: {error}") from None
