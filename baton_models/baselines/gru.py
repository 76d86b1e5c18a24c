"""A GRU for each stream, joined by gated residuals."""

from functools import partial

from torch import Tensor, nn

from baton_models.neural.classifier import Classifier
from baton_models.neural.fusion import Branches
from baton_models.neural.layers import Embed, Size


class Branch(nn.Module):
    def __init__(self, name: str, inputs: int, size: Size) -> None:
        super().__init__()
        layers = size.depth(2) if name == "signals" else 1
        self.embed = Embed(name, inputs, size)
        self.gru = nn.GRU(size.width, size.width, layers, batch_first=True, dropout=size.dropout * (layers > 1))

    def forward(self, values: Tensor) -> Tensor:
        tokens = self.embed(values)
        return self.gru(tokens.values * tokens.present[..., None])[1][-1]


NETWORK = Classifier(partial(Branches, branch=Branch))
MODEL = NETWORK.model()
