"""The cross-modal Transformer: every stream's tokens attend to each other. With video it is the V-JEPA2 fusion."""

import torch
from torch import Tensor, nn

from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.layers import Block, Convolved, Layout, Placed, Queries, head, joined, mean_of
from baton_models.neural.sources import Batch

LAYERS = 4


class Transformer(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        size = layout.size
        self.streams = nn.ModuleDict(
            {
                name: Convolved(shape, size) if name == "signals" else Placed(name, shape, size)
                for name, shape in layout.sequences.items()
            }
        )
        self.summary = Queries(1, size)
        self.blocks = nn.Sequential(*(Block(size) for _ in range(size.depth(LAYERS))))
        self.head = head(2 * size.width, layout.outputs, size)

    def forward(self, batch: Batch) -> Tensor:
        streams = [embed(batch[name]) for name, embed in self.streams.items()]
        tokens = self.blocks(joined([self.summary(len(streams[0].values)), *streams]))
        return self.head(torch.cat([tokens.values[:, 0], mean_of(tokens)], dim=1))


NETWORK = Classifier(Transformer, settings=PROTOCOL)
MODEL = NETWORK.model()
