"""The signals in groups, each of which becomes a few tokens."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from baton_models.neural.layers import Convolved, Layout, Tokens, learnt
from baton_models.schema.channels import STREAMS, group

GROUPS: dict[str, tuple[str, ...]] = {
    "ego": ("vEgo", "aEgo", "steeringAngleDeg"),
    "driver_input": (*group("override"), "leftBlinker", "rightBlinker"),
    **{
        stream: tuple(channel.name for channel in STREAMS[stream])
        for stream in ("radar", "planning", "driver_state", "imu")
    },
    # Only the action task may read these.
    "automation": group("automation"),
}


ADDED = "added"
"""The group of the channels that a recipe adds."""


def group_of(channel: str) -> str:
    return next((name for name, members in GROUPS.items() if channel in members), ADDED)


def groups_in(channels: Sequence[str]) -> list[str]:
    return [name for name in (*GROUPS, ADDED) if name in map(group_of, channels)]


class GroupTokens(nn.Module):
    """One group's channels of `signals`, convolved and then pooled over time by `count` learnt weightings."""

    def __init__(self, name: str, count: int, layout: Layout) -> None:
        super().__init__()
        width = layout.size.width
        places = [place for place, channel in enumerate(layout.channels) if group_of(channel) == name]
        self.places: Tensor
        self.register_buffer("places", torch.tensor(places), persistent=False)
        self.convolved = Convolved((layout.shapes["signals"][0], len(places)), layout.size)
        self.weigh, self.out, self.tags = nn.Linear(width, count), nn.Linear(width, width), learnt(count, width)
        # The first token starts as the mean of the window, and each further one leans more to its end.
        self.recency = nn.Parameter(torch.outer(torch.linspace(-1, 0, Convolved.COUNT), 8.0 * torch.arange(count)))

    def forward(self, signals: Tensor) -> Tokens:
        steps = self.convolved(signals[..., self.places])
        values, known = nn.functional.gelu(steps.values), steps.present.any(dim=1, keepdim=True)
        scores = (self.weigh(values) + self.recency).masked_fill((known & ~steps.present)[..., None], -math.inf)
        return Tokens(self.out(scores.softmax(dim=1).mT @ values) + self.tags, known.expand(-1, len(self.tags)))
