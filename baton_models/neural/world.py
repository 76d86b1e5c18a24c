"""LatentWM's network: from past clips and signals, a Gaussian over the video features some steps ahead."""

import math

import torch
from torch import Tensor, nn

from baton_models.neural.fusing import fused
from baton_models.neural.layers import Causal, Embed, Layout, Tokens
from baton_models.neural.sources import Batch
from baton_models.training.modalities import COMPONENTS

AHEAD = (1, 2, 4, 6)
"""In steps of 0.5 s."""
LAYERS = 6


class WorldModel(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        size = layout.size
        widths = {name: width for name, (_, width) in layout.shapes.items() if name != "signals"}
        self.embed = nn.ModuleDict({name: Embed(name, width, size) for name, (_, width) in layout.shapes.items()})
        self.trunk, self.norm = Causal(LAYERS, size), nn.LayerNorm(size.width)
        self.cameras = nn.ModuleDict({name: _Forecast(width, size.width) for name, width in widths.items()})

    def forward(self, batch: Batch) -> dict[str, tuple[Tensor, Tensor]]:
        """Per camera, the mean and the log variance: (examples, steps, AHEAD, width)."""
        parts = [embed(batch[name]) for name, embed in self.embed.items()]
        values = torch.stack([part.values * part.present[..., None] for part in parts]).sum(dim=0)
        known = torch.stack([part.present for part in parts]).any(dim=0)
        state = self.norm(self.trunk(Tokens(values, known)).values)
        return {name: forecast(state, batch[name]) for name, forecast in self.cameras.items()}


class _Forecast(nn.Module):
    def __init__(self, width: int, state: int) -> None:
        super().__init__()
        self.out = nn.Linear(state, 2 * len(AHEAD) * width)
        # A clip is wider than the state, so what merely lasts goes past it.
        self.lasting = nn.Parameter(torch.full((len(AHEAD), width), 0.5))
        self.register_buffer("axes", torch.zeros(width, min(width, COMPONENTS)))

    @fused
    def forward(self, state: Tensor, clips: Tensor) -> tuple[Tensor, Tensor]:
        change, log_variance = self.out(state).float().unflatten(-1, (2, len(AHEAD), -1)).unbind(dim=2)
        return self.lasting * clips.nan_to_num()[:, :, None] + change, log_variance.clamp(-7, 5)


def outcomes(clips: Tensor) -> Tensor:
    """What each step's forecasts turned out to be: (examples, steps, AHEAD, width), NaN past the last step."""
    padded = nn.functional.pad(clips, (0, 0, 0, max(AHEAD)), value=math.nan)
    return torch.stack([padded[:, ahead : ahead + clips.shape[1]] for ahead in AHEAD], dim=2)


def loss(network: WorldModel, batch: Batch) -> Tensor:
    """The negative log likelihood of a known value, less its constant."""
    cameras = [_loss_and_count(mean, spread, batch[name]) for name, (mean, spread) in network(batch).items()]
    total, count = torch.stack(cameras).sum(dim=0)
    return total / (2 * count.clamp(min=1))


@fused
def _loss_and_count(mean: Tensor, log_variance: Tensor, clips: Tensor) -> Tensor:
    truth = outcomes(clips)
    known = ~truth.isnan()
    losses = known * (log_variance + (truth.nan_to_num() - mean).square() * (-log_variance).exp())
    return torch.stack([losses.sum(), known.sum()])


def summary(network: WorldModel, batch: Batch) -> Tensor:
    """A vector for each example, from its own steps alone. A camera that gave no clip has NaN."""
    parts = []
    for name, (mean, log_variance) in network(batch).items():
        expected = mean[:, -1, [0, -1]] @ network.cameras[name].get_buffer("axes")
        unsure = log_variance[:, -1].mean(dim=-1)
        errors = ((outcomes(batch[name]) - mean).square() * (-log_variance).exp()).mean(dim=-1)
        latest = torch.stack([errors[:, -1 - ahead, place] for place, ahead in enumerate(AHEAD)], dim=1)
        vector = torch.cat([expected.flatten(1), unsure, latest, errors.nanmean(dim=1)], dim=1)
        parts.append(vector.masked_fill(batch[name].isnan().flatten(1).all(dim=1, keepdim=True), math.nan))
    return torch.cat(parts, dim=1)
