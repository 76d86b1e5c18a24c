"""LCAT, the long-context model for anticipation: a causal Transformer for each stream at 2 Hz, then gated fusion."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.fusion import Bottleneck
from baton_models.neural.layers import Causal, Embed, Layout, Size, Tokens, head, learnt, masked
from baton_models.neural.sources import Batch
from baton_models.training.modalities import VIDEO

LAYERS = 2
TASKS = ("anticipation", "takeover", "handover")


class Encoder(nn.Module):
    def __init__(self, name: str, inputs: int, size: Size) -> None:
        super().__init__()
        self.embed, self.tag, self.layers = Embed(name, inputs, size), learnt(size.width), Causal(LAYERS, size)

    def forward(self, values: Tensor) -> Tokens:
        tokens = self.embed(values)
        return self.layers(tokens._replace(values=tokens.values + self.tag))


class Lcat(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        size, statistics = layout.size, layout.shapes.get("statistics")
        self.streams = nn.ModuleDict({name: Encoder(name, shape[1], size) for name, shape in layout.sequences.items()})
        self.fusion = Bottleneck(self.streams, size, timed=True)
        self.skip = nn.Linear(2 * statistics[1], size.width) if statistics else None
        self.head = head(self.fusion.width + (size.width if statistics else 0), layout.outputs, size)

    def forward(self, batch: Batch) -> Tensor:
        state = self.fusion([encoder(batch[name]) for name, encoder in self.streams.items()])
        if self.skip:
            state = torch.cat([state, self.skip(masked(batch["statistics"][:, 0]))], dim=1)
        return self.head(state)


NETWORK = Classifier(
    Lcat, f"{VIDEO},pose", context_s=20, statistics=True, settings=replace(PROTOCOL, epochs=15, patience=15, batch=512)
)
MODEL = NETWORK.model(TASKS, inputs="anticipation_safe")
