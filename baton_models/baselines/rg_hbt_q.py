"""RG-HBT-Q: groups of signals and the two cameras meet through a reliability-gated bottleneck, read by queries."""

from torch import Tensor, nn

from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.fusion import Bottleneck, dropped
from baton_models.neural.groups import GroupTokens, groups_in
from baton_models.neural.layers import Layout, Placed, Tokens, head, joined
from baton_models.neural.sources import Batch
from baton_models.training.modalities import VIDEO

TOKENS_A_GROUP = 2


class Signals(nn.Module):
    def __init__(self, groups: list[str], layout: Layout) -> None:
        super().__init__()
        self.groups = nn.ModuleList(GroupTokens(name, TOKENS_A_GROUP, layout) for name in groups)

    def forward(self, signals: Tensor) -> Tokens:
        return joined([group(signals) for group in self.groups])


def tokenisers(groups: list[str], layout: Layout) -> nn.ModuleDict:
    """For each stream, what makes its tokens. Of the signals, only `groups` are read."""
    features = {name: Placed(name, shape, layout.size) for name, shape in layout.sequences.items() if name != "signals"}
    return nn.ModuleDict({**({"signals": Signals(groups, layout)} if groups else {}), **features})


class RgHbtQ(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.streams = tokenisers(groups_in(layout.channels), layout)
        self.fusion = Bottleneck(self.streams, layout.size)
        self.head = head(self.fusion.width, layout.outputs, layout.size)

    def forward(self, batch: Batch) -> Tensor:
        streams = [dropped(name, embed(batch[name]), self.training) for name, embed in self.streams.items()]
        return self.head(self.fusion(streams))


NETWORK = Classifier(RgHbtQ, features=VIDEO, settings=PROTOCOL)
MODEL = NETWORK.model()
