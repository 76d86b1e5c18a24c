"""A linear layer in 16-bit integers, which an AVX2 core multiplies twice as fast as float32.

Each row of the input and of the weights is scaled to a length of 32,767. So every element fits in 16 bits, no sum can
leave 32 bits (Cauchy–Schwarz), and about 11 bits of each value are kept. The 8-bit layers that libraries offer are no
faster on such a core, and move a frame's feature as far as half a second of driving does.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_LENGTH = 32_767
_ROWS, _LANES = 6, 8
_COLUMNS = 2 * _LANES
"""A tile of 6 × 16 sums fills 12 of the 16 vector registers, and its operands the rest."""
_CACHED_ROWS = 14 * _ROWS


class Layer(NamedTuple):
    panels: np.ndarray
    """int16 (outputs / 16, inputs / 2, 16, 2): the weights, in the order in which a tile reads them."""
    steps: np.ndarray
    """Per output, the worth of 1 in `panels`."""
    bias: np.ndarray


def fits(weight: np.ndarray) -> bool:
    return weight.shape[0] % _COLUMNS == 0 and weight.shape[1] % 2 == 0


def pack(weight: np.ndarray, bias: np.ndarray) -> Layer:
    """From float32 (outputs, inputs), of a shape that `fits`."""
    whole, steps = _rounded(np.ascontiguousarray(weight), len(weight))
    return Layer(whole.reshape(len(weight) // _COLUMNS, _COLUMNS, -1, 2).transpose(0, 2, 1, 3).copy(), steps, bias)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _rounded(x: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows in int16, with rows of zeros up to `rows`, and the worth of 1 in each."""
    whole, steps = np.zeros((rows, x.shape[1]), np.int16), np.zeros(rows, np.float32)
    for row in range(len(x)):
        squares = np.float32(1e-30)
        for column in range(x.shape[1]):
            squares += x[row, column] * x[row, column]
        steps[row] = np.sqrt(squares) / _LENGTH
        scale = np.float32(1) / steps[row]
        for column in range(x.shape[1]):
            whole[row, column] = np.int32(np.rint(x[row, column] * scale))
    return whole, steps


@intrinsic
def _tile(_typing: Any, rows: Any, row_steps: Any, panel: Any, steps: Any, bias: Any, out: Any, stride: Any) -> Any:
    """One tile of `linear`, from where each array starts. Numba has no vector type, so this is spelt in LLVM's."""
    int32, real = ir.IntType(32), ir.FloatType()
    lanes, reals = ir.VectorType(int32, _LANES), ir.VectorType(real, _LANES)
    pairs, wide = ir.VectorType(ir.IntType(16), _COLUMNS), ir.VectorType(int32, _COLUMNS)

    def generate(context: Any, code: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        rows, row_steps, panel, steps, bias, out = (
            context.make_array(kind)(context, code, value)
            for kind, value in zip(signature.args[:-1], arguments, strict=False)
        )
        depth, stride = code.extract_value(panel.shape, 0), arguments[-1]
        number = depth.type

        def place(array: Any, kind: ir.Type, *offsets: ir.Value) -> ir.Value:
            return reduce(lambda at, by: code.gep(at, [by]), offsets, code.bitcast(array.data, kind.as_pointer()))

        def load(array: Any, kind: ir.Type, *offsets: ir.Value) -> ir.Value:
            return code.load(place(array, kind, *offsets), align=2)

        def pick(vector: ir.Value, indices: Iterable[int]) -> ir.Value:
            return code.shuffle_vector(vector, vector, lanes(list(indices)))

        def repeat(value: ir.Value) -> ir.Value:
            return pick(code.insert_element(ir.VectorType(value.type, 1)(None), value, int32(0)), [0] * _LANES)

        totals = {key: cgutils.alloca_once_value(code, lanes(None)) for key in product(range(_ROWS), (0, 1))}
        with cgutils.for_range(code, depth) as loop:
            for (row, half), total in totals.items():
                pair = code.bitcast(repeat(load(rows, int32, code.mul(depth, number(row)), loop.index)), pairs)
                weights = load(panel, pairs, loop.index, loop.index, number(half))
                # Products that are summed in pairs compile to one instruction, vpmaddwd.
                products = code.mul(code.sext(pair, wide), code.sext(weights, wide))
                summed = code.add(pick(products, range(0, _COLUMNS, 2)), pick(products, range(1, _COLUMNS, 2)))
                code.store(code.add(code.load(total), summed), total)
        for (row, half), total in totals.items():
            step = code.fmul(repeat(load(row_steps, real, number(row))), load(steps, reals, number(half)))
            values = code.fadd(code.fmul(code.sitofp(code.load(total), reals), step), load(bias, reals, number(half)))
            code.store(values, place(out, reals, code.mul(stride, number(row)), number(half)), align=4)

    return numba.void(rows, row_steps, panel, steps, bias, out, stride), generate


@numba.njit(cache=True, nogil=True)
def linear(x: np.ndarray, panels: np.ndarray, steps: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """x @ weight.T + bias, for contiguous float32 (rows, inputs) and the parts of a Layer."""
    if x.shape[1] != 2 * panels.shape[1]:
        raise ValueError("the input and the layer differ in width")
    rows, row_steps = _rounded(x, -(-len(x) // _ROWS) * _ROWS)
    out, stride = np.empty((len(rows), len(steps)), np.float32), len(steps) // _LANES
    for first in range(0, len(rows), _CACHED_ROWS):
        for left in range(0, len(steps), _COLUMNS):
            panel = panels[left // _COLUMNS]
            for top in range(first, min(first + _CACHED_ROWS, len(rows)), _ROWS):
                _tile(rows[top], row_steps[top:], panel, steps[left:], bias[left:], out[top, left:], stride)  # type: ignore[call-arg]
    return out[: len(x)]
