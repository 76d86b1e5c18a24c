"""The ways in which streams are joined: by gated residuals, or through a few shared tokens."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from baton_models.neural.layers import Block, Layout, Queries, Size, Tokens, head, joined, mean_of, present, rotary
from baton_models.neural.sources import Batch

GATE_BIAS = -3.0
SHARED_TOKENS = READING_QUERIES = 4
ROUNDS = 2


class Branches(nn.Module):
    """A branch turns each stream into one vector. The others are added to the first through gates that start shut."""

    def __init__(self, layout: Layout, branch: Callable[[str, int, Size], nn.Module]) -> None:
        super().__init__()
        size, names = layout.size, list(layout.sequences)
        self.branches = nn.ModuleDict({name: branch(name, layout.shapes[name][1], size) for name in names})
        gates = {name: nn.Linear(2 * size.width, size.width) for name in names[1:]}
        for gate in gates.values():
            nn.init.constant_(gate.bias, GATE_BIAS)
        self.gates, self.head = nn.ModuleDict(gates), head(size.width, layout.outputs, size)

    def forward(self, batch: Batch) -> Tensor:
        state, *others = (
            branch(batch[name]) * present(batch[name]).any(dim=1, keepdim=True)
            for name, branch in self.branches.items()
        )
        for gate, other in zip(self.gates.values(), others, strict=True):
            state = state + gate(torch.cat([state, other], dim=1)).sigmoid() * other
        return self.head(state)


class Reliability(nn.Module):
    """How far to rely on a stream, from its content and coverage: (examples, 1, 1), and 0 where it is absent."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.linear = nn.Linear(size.width + 1, 1)
        # A gate that starts half shut can close for good before its stream has learnt anything.
        nn.init.zeros_(self.linear.weight)
        nn.init.constant_(self.linear.bias, -GATE_BIAS)

    def forward(self, stream: Tokens) -> Tensor:
        coverage = stream.present.float().mean(dim=1, keepdim=True)
        return (self.linear(torch.cat([mean_of(stream), coverage], dim=1)).sigmoid() * (coverage > 0))[..., None]


class Bottleneck(nn.Module):
    """Streams meet only through shared tokens, which learnt queries then read. Gives (examples, `self.width`).

    In each round every stream attends over itself and the shared tokens, and so proposes a change to them, which counts
    as far as the stream is reliable.
    """

    def __init__(self, names: Iterable[str], size: Size, timed: bool = False) -> None:
        """With `timed`, a stream's tokens are steps with rotary positions, and the shared ones stand at the last."""
        super().__init__()
        names = list(names)
        self.size, self.timed, self.width = size, timed, READING_QUERIES * size.width
        self.shared, self.queries, self.read = Queries(SHARED_TOKENS, size), Queries(READING_QUERIES, size), Block(size)
        self.rounds = nn.ModuleList(nn.ModuleList(Block(size) for _ in names) for _ in range(size.depth(ROUNDS)))
        self.gates = nn.ModuleList(Reliability(size) for _ in names)

    def forward(self, streams: list[Tokens]) -> Tensor:
        streams, shared = list(streams), self.shared(len(streams[0].values))
        for blocks in self.rounds:
            changes = []
            for number, (block, gate) in enumerate(zip(blocks.children(), self.gates, strict=True)):
                stream = streams[number]
                values = block(joined([stream, shared]), turns=self._turns(stream)).values
                streams[number] = stream._replace(values=values[:, :-SHARED_TOKENS])
                changes.append(gate(streams[number]) * (values[:, -SHARED_TOKENS:] - shared.values))
            shared = shared._replace(values=shared.values + torch.stack(changes).sum(dim=0))
        return self.read(self.queries(len(shared.values)), shared).values.flatten(1)

    def _turns(self, stream: Tokens) -> Tensor | None:
        steps = stream.values.shape[1]
        positions = torch.arange(steps + SHARED_TOKENS, device=stream.values.device).clamp(max=steps - 1)
        return rotary(positions, self.size) if self.timed else None


def dropped(name: str, tokens: Tokens, training: bool) -> Tokens:
    """In training, a whole stream is absent from some examples, so that the network leans on none alone."""
    if not training:
        return tokens
    share = 0.1 if name == "signals" else 0.2
    kept = torch.rand(len(tokens.present), 1, device=tokens.present.device) >= share
    return tokens._replace(present=tokens.present & kept)
