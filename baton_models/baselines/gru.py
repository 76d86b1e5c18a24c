"""A GRU for each stream, joined by gated residuals."""

from functools import partial

from torch import Tensor, nn

from baton_models.neural.classifier import PROTOCOL, Classifier
from baton_models.neural.fusion import Branches
from baton_models.neural.layers import Embed, Size
from baton_models.neural.weights import State


class Branch(nn.Module):
    def __init__(self, name: str, inputs: int, size: Size) -> None:
        super().__init__()
        self.embed, self.dropout = Embed(name, inputs, size), nn.Dropout(size.dropout)
        # Layer by layer: the dropout inside cuDNN's GRU draws from one state for all seeds, which no checkpoint holds.
        self.gru = nn.GRU(size.width, size.width, batch_first=True)
        self.upper = nn.GRU(size.width, size.width, batch_first=True) if name == "signals" and not size.small else None
        self.register_load_state_dict_pre_hook(_split_layers)

    def forward(self, values: Tensor) -> Tensor:
        states, last = self.gru(self._tokens(values))
        return (self.upper(self.dropout(states))[1] if self.upper else last)[0]

    def _tokens(self, values: Tensor) -> Tensor:
        tokens = self.embed(values)
        return tokens.values * tokens.present[..., None]


def _split_layers(_: nn.Module, state: State, prefix: str, *__: object) -> None:
    """Runs that 0.2.0 stored hold both layers in `gru`."""
    for key in [key for key in state if key.startswith(f"{prefix}gru.") and key.endswith("_l1")]:
        state[key.replace(f"{prefix}gru.", f"{prefix}upper.").replace("_l1", "_l0")] = state.pop(key)


NETWORK = Classifier(partial(Branches, branch=Branch), settings=PROTOCOL)
MODEL = NETWORK.model()
