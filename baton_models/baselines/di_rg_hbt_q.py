"""DI-RG-HBT-Q: the driver's inputs become event queries, which ask the other streams. DCNv2 adds the statistics."""

import torch
from torch import Tensor, nn

from baton_models.baselines.rg_hbt_q import tokenisers
from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.fusion import ROUNDS, Reliability, dropped
from baton_models.neural.groups import GroupTokens, groups_in
from baton_models.neural.layers import Block, Layout, Size, head, masked
from baton_models.neural.sources import Batch
from baton_models.support.errors import UsageError
from baton_models.training.modalities import VIDEO

EVENT_QUERIES = 4
CROSS_LAYERS = 3


class DeepCross(nn.Module):
    """DCNv2: each layer multiplies the input by a linear map of the layer before, and adds that layer."""

    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(2 * inputs, size.width), nn.LayerNorm(size.width))
        self.layers = nn.ModuleList(nn.Linear(size.width, size.width) for _ in range(size.depth(CROSS_LAYERS)))

    def forward(self, statistics: Tensor) -> Tensor:
        first = state = self.embed(masked(statistics))
        for layer in self.layers:
            state = first * layer(state) + state
        return state


class DiRgHbtQ(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        size, groups = layout.size, groups_in(layout.channels)
        if "driver_input" not in groups:
            raise UsageError("di_rg_hbt_q makes its queries from the driver's inputs, so it needs vehicle_dynamics")
        self.events = GroupTokens("driver_input", EVENT_QUERIES, layout)
        self.streams = tokenisers([name for name in groups if name != "driver_input"], layout)
        self.rounds = nn.ModuleList(nn.ModuleList(Block(size) for _ in self.streams) for _ in range(size.depth(ROUNDS)))
        self.gates = nn.ModuleList(Reliability(size) for _ in self.streams)
        self.cross = DeepCross(layout.shapes["statistics"][1], size)
        self.head = head((EVENT_QUERIES + 1) * size.width, layout.outputs, size)

    def forward(self, batch: Batch) -> Tensor:
        queries = self.events(batch["signals"])
        streams = [dropped(name, embed(batch[name]), self.training) for name, embed in self.streams.items()]
        trusts = [gate(stream) for gate, stream in zip(self.gates, streams, strict=True)]
        for blocks in self.rounds:
            asked = zip(blocks.children(), streams, trusts, strict=True)
            answers = [trust * (block(queries, stream).values - queries.values) for block, stream, trust in asked]
            queries = queries._replace(values=queries.values + torch.stack(answers).sum(dim=0))
        return self.head(torch.cat([queries.values.flatten(1), self.cross(batch["statistics"][:, 0])], dim=1))


NETWORK = Classifier(DiRgHbtQ, features=VIDEO, statistics=True, settings=PROTOCOL)
MODEL = NETWORK.model(("handover", "takeover", "action", "multilabel"), inputs="no_dms")
