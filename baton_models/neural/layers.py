"""The layers that several networks use. Inputs hold NaN where a value is missing, and no layer passes one on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from baton_models.neural.fusing import fused


@dataclass(frozen=True)
class Size:
    width: int
    heads: int
    dropout: float
    small: bool

    def depth(self, layers: int) -> int:
        return 1 if self.small else layers


FULL = Size(width=256, heads=8, dropout=0.3, small=False)
SMALL = Size(width=32, heads=2, dropout=0.0, small=True)


@dataclass(frozen=True)
class Layout:
    """All that a network is built from."""

    shapes: dict[str, tuple[int, int]]
    """Steps and width of each stream in a batch: `signals`, the features by kind, `statistics`."""
    channels: list[str]
    """Along the last axis of `signals`."""
    outputs: int
    size: Size

    @property
    def sequences(self) -> dict[str, tuple[int, int]]:
        return {name: shape for name, shape in self.shapes.items() if name != "statistics"}


class Tokens(NamedTuple):
    values: Tensor
    """(examples, tokens, width)"""
    present: Tensor
    """(examples, tokens); False for a token that no value went into."""


def joined(parts: list[Tokens]) -> Tokens:
    return Tokens(*(torch.cat(tensors, dim=1) for tensors in zip(*parts, strict=True)))


def masked(values: Tensor) -> Tensor:
    """Twice the width: the values with 0 for NaN, then 1 where each is missing. So missing is never read as zero."""
    return torch.cat([values.nan_to_num(), values.isnan()], dim=-1)


def present(values: Tensor) -> Tensor:
    """Per step, whether any channel is known."""
    if torch.compiler.is_compiling():  # Triton can't view a bool as a byte
        return ~values.isnan().all(dim=-1)
    return values.isnan().view(torch.uint8).amin(dim=-1) == 0  # several times faster than `all` on a CPU


def mean_of(tokens: Tokens) -> Tensor:
    weights = tokens.present[..., None]
    return (tokens.values * weights).sum(dim=1) / weights.sum(dim=1).clamp(min=1)


def learnt(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.1 * torch.randn(*shape))


def head(inputs: int, outputs: int, size: Size) -> nn.Module:
    layers = nn.LayerNorm(inputs), nn.Linear(inputs, size.width), nn.GELU(), nn.Dropout(size.dropout)
    return nn.Sequential(*layers, nn.Linear(size.width, outputs))


class Embed(nn.Module):
    """A token for each step of a stream. A clip is there or not as a whole; other channels go missing one by one."""

    def __init__(self, name: str, inputs: int, size: Size) -> None:
        super().__init__()
        self.whole = name.startswith("video")
        self.linear = nn.Linear(inputs if self.whole else 2 * inputs, size.width)

    def forward(self, values: Tensor) -> Tokens:
        return Tokens(self.linear(values.nan_to_num() if self.whole else masked(values)), present(values))


class Placed(Embed):
    """With a learnt position for each step."""

    def __init__(self, name: str, shape: tuple[int, int], size: Size) -> None:
        super().__init__(name, shape[1], size)
        self.positions = learnt(shape[0], size.width)

    def forward(self, values: Tensor) -> Tokens:
        tokens = super().forward(values)
        return tokens._replace(values=tokens.values + self.positions)


class Convolved(nn.Module):
    """The grid as 25 tokens: a convolution over each token's own points, then one over neighbouring tokens."""

    COUNT = 25

    def __init__(self, shape: tuple[int, int], size: Size) -> None:
        super().__init__()
        self.points = math.ceil(shape[0] / self.COUNT)
        self.own = nn.Linear(self.points * 2 * shape[1], size.width // 2)
        self.neighbours = nn.Linear(3 * (size.width // 2), size.width)
        self.positions = learnt(self.COUNT, size.width)

    def forward(self, values: Tensor) -> Tokens:
        if lacking := self.COUNT * self.points - values.shape[1]:
            values = functional.pad(values, (0, 0, lacking, 0), value=math.nan)
        values = values.reshape(len(values), self.COUNT, -1)
        own = functional.pad(functional.gelu(self.own(masked(values))), (0, 0, 2, 0))
        neighbours = torch.cat([own[:, :-2], own[:, 1:-1], own[:, 2:]], dim=-1)
        return Tokens(self.neighbours(neighbours) + self.positions, present(values))


class Block(nn.Module):
    """A pre-norm Transformer layer. Its tokens attend to `memory`, or else to each other, but to no absent token."""

    def __init__(self, size: Size, causal: bool = False) -> None:
        super().__init__()
        width, hidden = size.width, size.width * (2 if size.small else 4)
        self.heads, self.causal, self.norm = size.heads, causal, nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out, self.dropout = nn.Linear(width, width), nn.Dropout(size.dropout)
        self.feed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))

    @fused
    def forward(self, tokens: Tokens, memory: Tokens | None = None, turns: Tensor | None = None) -> Tokens:
        """`turns`, from `rotary`, gives self-attention its positions."""
        normed = self.norm(tokens.values)
        query = self._split(self.query(normed))
        key, value = map(self._split, self.key_value(self.norm(memory.values) if memory else normed).chunk(2, dim=-1))
        if turns is not None:
            query, key = _turned(query, turns), _turned(key, turns)
        allowed = (memory or tokens).present[:, None, None]
        if self.causal:
            allowed = allowed.expand(-1, 1, query.shape[2], -1).tril()
        # Softmax needs something to weigh. A token that may see nothing sees all, and what it read is thrown away.
        sees = allowed.any(dim=-1, keepdim=True)
        read = functional.scaled_dot_product_attention(query, key, value, allowed | ~sees) * sees
        values = tokens.values + self.dropout(self.out(read.transpose(1, 2).flatten(2)))
        return Tokens(values + self.dropout(self.feed(values)), tokens.present)

    def _split(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (self.heads, -1)).transpose(1, 2)


def rotary(positions: Tensor, size: Size) -> Tensor:
    """The cosines and signed sines that turn a head's pairs of values by each position."""
    pairs = size.width // size.heads // 2
    angles = positions[:, None] * 1000.0 ** -(torch.arange(pairs, device=positions.device) / pairs)
    return torch.stack([angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], dim=1)])


def _turned(values: Tensor, turns: Tensor) -> Tensor:
    cosines, sines = turns.to(values.dtype)
    return values * cosines + values.roll(values.shape[-1] // 2, dims=-1) * sines


class Causal(nn.Module):
    """Self-attention with rotary positions, in which no step sees a later one."""

    def __init__(self, layers: int, size: Size) -> None:
        super().__init__()
        self.size, self.blocks = size, nn.ModuleList(Block(size, causal=True) for _ in range(size.depth(layers)))

    def forward(self, tokens: Tokens) -> Tokens:
        turns = rotary(torch.arange(tokens.values.shape[1], device=tokens.values.device), self.size)
        for block in self.blocks:
            tokens = block(tokens, turns=turns)
        return tokens


class Queries(nn.Module):
    """Learnt tokens, the same for every example of a batch."""

    def __init__(self, count: int, size: Size) -> None:
        super().__init__()
        self.values = learnt(count, size.width)

    def forward(self, examples: int) -> Tokens:
        values = self.values.expand(examples, -1, -1)
        return Tokens(values, torch.ones(values.shape[:2], dtype=torch.bool, device=values.device))
