"""A version's own record of its channels, input sets and tasks.

Readers go by this record and not by the source, so a version stays readable when Baton gains a channel or a task.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from pydantic import BaseModel, ConfigDict

from baton_models.schema import own_channels
from baton_models.schema.channels import CHANNELS, STREAMS, Channel
from baton_models.schema.recipe import Recipe
from baton_models.schema.tasks import TASKS, Task, input_set, input_sets

_FORMAT_1_CHANNELS = """
    vEgo aEgo steeringAngleDeg steeringTorque steeringPressed gas gasPressed brake brakePressed cruiseState_enabled
    cc_latActive leftBlinker rightBlinker actuators_accel cs_longControlState model_desiredCurvature
    model_desiredAcceleration laneLeft_prob laneRight_prob laneLeft_y laneRight_y laneChangeState hasLead
    leadOne_status leadOne_dRel leadOne_vRel leadOne_aRel leadOne_yRel leadOne_vLead leadTwo_status leadTwo_dRel
    leadTwo_vRel leadTwo_aRel leadTwo_yRel leadTwo_vLead face_yaw face_pitch face_roll face_pos_x face_pos_y faceProb
    leftEyeProb rightEyeProb leftBlinkProb rightBlinkProb sunglassesProb occludedProb readyProb_1 notReadyProb_1
    accel_x accel_y accel_z gyro_x gyro_y gyro_z
"""
_FORMAT_1_TASKS = ("handover", "takeover", "anticipation", "action")


class Catalogue(BaseModel):
    model_config = ConfigDict(frozen=True)

    channels: tuple[Channel, ...]
    """In the order of the grid's columns."""
    input_sets: dict[str, tuple[str, ...]]
    tasks: dict[str, Task]

    def __hash__(self) -> int:
        return hash(self.channels)

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    @property
    def streams(self) -> dict[str, list[Channel]]:
        """The recorded streams and their channels: all but those that a recipe adds."""
        streams: dict[str, list[Channel]] = {}
        for channel in self.channels:
            if channel.stream not in ("can", "formula"):
                streams.setdefault(channel.stream, []).append(channel)
        return streams

    def channel(self, name: str) -> Channel:
        return self.channels[self.names.index(name)]

    def inputs(self, task: str, inputs: str | None = None) -> list[str]:
        """The channels of the task's default input set, or of another one that it accepts."""
        return list(self.input_sets[input_set(task, inputs, self.tasks)])

    def without(self, names: Iterable[str]) -> "Catalogue":
        gone = set(names)
        return Catalogue(
            channels=tuple(channel for channel in self.channels if channel.name not in gone),
            input_sets={name: tuple(one for one in held if one not in gone) for name, held in self.input_sets.items()},
            tasks=self.tasks,
        )


@lru_cache(64)
def catalogue_of(recipe: Recipe) -> Catalogue:
    """What a version that is frozen now with this recipe holds."""
    channels = (*chain(*STREAMS.values()), *own_channels.declared(recipe.channels))
    return Catalogue(channels=channels, input_sets=input_sets(channels), tasks=TASKS)


def format_1_catalogue() -> Catalogue:
    """What every version of format 1 holds. That format had no record of it."""
    channels = tuple(CHANNELS[name] for name in _FORMAT_1_CHANNELS.split())
    tasks = {name: TASKS[name] for name in _FORMAT_1_TASKS}
    return Catalogue(channels=channels, input_sets=input_sets(channels), tasks=tasks)
