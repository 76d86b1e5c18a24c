"""The forward pass of DINOv2 and of V-JEPA2's encoder, from their published checkpoints.

Against the stock code it joins the three attention projections, computes the rotary angles once, and is shaped so that
a compiler fuses all that lies between two matrix products. The tests hold it against the stock code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from baton_models.support.extras import needs_extra

with needs_extra("media"):
    import torch
    import torch.nn.functional as F
    from torch import Tensor

    from baton_models.neural.fusing import fused

Affine = tuple[Tensor, Tensor]
Read = Callable[[str], Tensor]
_MEAN = (0.485, 0.456, 0.406)
_STD = (0.229, 0.224, 0.225)


class Block(NamedTuple):
    norm1: Affine
    qkv: Affine
    out: Affine
    norm2: Affine
    up: Affine
    down: Affine


@dataclass(frozen=True)
class Vit:
    patch: tuple[int, int, int]
    """Frames, rows and columns of one token."""
    embed: Affine
    blocks: list[Block]
    norm: Affine
    heads: int
    eps: float
    class_token: Tensor | None = None
    positions: Tensor | None = None
    rotation: Affine | None = None


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    # With the sign folded into `sin`, the swap of neighbours is a flip, which compiles to plain indexing.
    return (x * cos + x.unflatten(-1, (-1, 2)).flip(-1).flatten(-2) * sin).to(x.dtype)


def _linear(x: Tensor, layer: Affine) -> Tensor:
    return F.linear(x.to(layer[0].dtype), *layer)


@fused
def _run_block(
    x: Tensor, added: Tensor, block: Block, heads: int, eps: float, rotation: Affine | None
) -> tuple[Tensor, Tensor]:
    """The block's input is `x + added`, and so is its output: a compiler then fuses that sum with the next norm.

    The residual stream `x` stays float32; matrix products run in the type of the weights.
    """
    x, width = x + added, x.shape[-1:]
    qkv = _linear(F.layer_norm(x, width, *block.norm1, eps), block.qkv)
    query, key, value = qkv.unflatten(-1, (3, heads, -1)).unbind(2)
    if rotation is not None:
        query, key = _rotate(query, *rotation), _rotate(key, *rotation)
    attended = F.scaled_dot_product_attention(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2))
    x = x + _linear(attended.transpose(1, 2).flatten(2), block.out)
    hidden = F.gelu(_linear(F.layer_norm(x, width, *block.norm2, eps), block.up))
    return x, _linear(hidden, block.down)


def embed(vit: Vit, clips: Tensor) -> Tensor:
    """uint8 RGB (clips, frames, height, width, 3) to float32 tokens."""
    depth, rows, columns = vit.patch
    count, frames, height, width, _ = clips.shape
    cut = clips.reshape(count, frames // depth, depth, height // rows, rows, width // columns, columns * 3)
    patches = cut.permute(0, 1, 3, 5, 2, 4, 6).reshape(count, -1, depth * rows * columns * 3)
    # Centred bytes are exact in 16 bits, and the rest of the normalisation is folded into the weights.
    x = F.linear(patches.to(vit.embed[0].dtype) - 128, *vit.embed).float()
    if vit.class_token is not None and vit.positions is not None:
        x = torch.cat([vit.class_token.expand(count, -1, -1), x + vit.positions], dim=1)
    return x


def pooled(vit: Vit, clips: Tensor) -> Tensor:
    """The mean of the last layer's tokens, (clips, width)."""
    x = embed(vit, clips)
    added = torch.zeros_like(x, dtype=vit.embed[0].dtype)
    for weights in vit.blocks:
        x, added = _run_block(x, added, weights, vit.heads, vit.eps, vit.rotation)
    return F.layer_norm(x + added, x.shape[-1:], *vit.norm, vit.eps).mean(dim=1)


def _affine(read: Read, *names: str, dtype: torch.dtype = torch.float32, scale: Tensor | None = None) -> Affine:
    weight, bias = (torch.cat([read(f"{name}.{part}") for name in names]) for part in ("weight", "bias"))
    if scale is not None:
        weight, bias = weight * scale[:, None], bias * scale
    return weight.to(dtype), bias.to(dtype)


def _embedding(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> Affine:
    weight = weight.movedim(1, -1) / (255 * weight.new_tensor(_STD))
    bias = bias + (weight * (128 - 255 * weight.new_tensor(_MEAN))).flatten(1).sum(dim=1)
    return weight.flatten(1).to(dtype), bias.to(dtype)


def _block(read: Read, layer: str, attention: str, out: str, dtype: torch.dtype, scaled: bool) -> Block:
    first, second = (read(f"{layer}.layer_scale{n}.lambda1") if scaled else None for n in (1, 2))
    return Block(
        _affine(read, f"{layer}.norm1"),
        _affine(read, *(f"{layer}.{attention}.{part}" for part in ("query", "key", "value")), dtype=dtype),
        _affine(read, f"{layer}.{out}", dtype=dtype, scale=first),
        _affine(read, f"{layer}.norm2"),
        _affine(read, f"{layer}.mlp.fc1", dtype=dtype),
        _affine(read, f"{layer}.mlp.fc2", dtype=dtype, scale=second),
    )


def dinov2(config: dict[str, Any], read: Read, dtype: torch.dtype, size: tuple[int, int]) -> Vit:
    """For pictures of `size` (width, height)."""
    patch, side = config["patch_size"], config["image_size"] // config["patch_size"]
    learnt = read("embeddings.position_embeddings")
    square = learnt[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
    positions = F.interpolate(square, (size[1] // patch, size[0] // patch), mode="bicubic").flatten(2).mT
    layers = (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"]))
    return Vit(
        (1, patch, patch),
        _embedding(*_affine(read, "embeddings.patch_embeddings.projection"), dtype),
        [_block(read, layer, "attention.attention", "attention.output.dense", dtype, True) for layer in layers],
        _affine(read, "layernorm"),
        config["num_attention_heads"],
        config["layer_norm_eps"],
        class_token=read("embeddings.cls_token") + learnt[:, :1],
        positions=positions,
    )


def _rotation(grid: tuple[int, int, int], head_width: int, device: torch.device) -> Affine:
    """Time, row and column each turn a third of a head. The checkpoints were trained with each third's frequencies
    listed twice over, and not in pairs, so that order is kept."""
    half = head_width // 6
    frequencies = (10_000 ** (-torch.arange(half) / half)).repeat(2)
    places = torch.cartesian_prod(*map(torch.arange, grid))
    angles = F.pad((places[:, :, None] * frequencies).flatten(1), (0, head_width - 6 * half))[:, None].to(device)
    return angles.cos(), angles.sin() * angles.new_tensor([-1, 1]).repeat(head_width // 2)


def vjepa2(config: dict[str, Any], read: Read, dtype: torch.dtype, frames: int) -> Vit:
    patch, depth, heads = config["patch_size"], config["tubelet_size"], config["num_attention_heads"]
    side = config["crop_size"] // patch
    norm = _affine(read, "encoder.layernorm")
    layers = (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"]))
    return Vit(
        (depth, patch, patch),
        _embedding(*_affine(read, "encoder.embeddings.patch_embeddings.proj"), dtype),
        [_block(read, layer, "attention", "attention.proj", dtype, False) for layer in layers],
        norm,
        heads,
        config["layer_norm_eps"],
        rotation=_rotation((frames // depth, side, side), config["hidden_size"] // heads, norm[0].device),
    )
