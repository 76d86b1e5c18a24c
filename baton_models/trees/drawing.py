"""The rows from which one tree of a large table is grown: mostly those that the trees so far get wrong.

A row's chance is in proportion to the size of its gradient, and a drawn row counts for 1 / chance rows. So any sum of
gradients or hessians is right on average. Ibragimov and Gusev (2019) call this minimal variance sampling.
"""

import numba
import numpy as np

ALL_UP_TO = 20_000
"""A table of so many rows is used whole."""
SHARE = 0.5
"""Of a larger table, the trees of one round draw this share between them, if that is over `ALL_UP_TO` for each."""

_CERTAIN = 2**32
_BLOCK = 64
"""So many rows stay in the cache while their columns are picked."""


def most_rows(rows: float, outputs: int) -> float:
    """That one tree is grown from. It gets fewer where some rows hold much of the gradient: none is drawn twice."""
    return min(rows, max(ALL_UP_TO, SHARE * rows / outputs))


def draw(gradients: np.ndarray, most: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in their order, and the chance that each had."""
    sizes = np.abs(gradients)
    certain = np.float32(max(sizes.sum() / most, 1e-20))
    rows = _at_even_steps(sizes, certain, int(rng.integers(_CERTAIN)))
    return rows, np.minimum(sizes[rows] / certain, 1)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _at_even_steps(sizes: np.ndarray, certain: np.float32, start: int) -> np.ndarray:
    """The rows at which the sum of the chances passes a whole number. This spreads them evenly over the drives."""
    rows, total, scale = np.empty(len(sizes), np.uint32), np.uint64(start), np.float32(_CERTAIN)
    for row in range(len(sizes)):
        rows[total // np.uint64(_CERTAIN)] = row
        total += np.uint64(np.int64(min(sizes[row] / certain, np.float32(1)) * scale))
    return rows[: total // np.uint64(_CERTAIN)]


@numba.njit(cache=True, nogil=True)
def picked(by_row: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`by_row[rows][:, columns].T`, with each column in one piece."""
    table, block = np.empty((len(columns), len(rows)), by_row.dtype), np.empty((_BLOCK, by_row.shape[1]), by_row.dtype)
    for start in range(0, len(rows), _BLOCK):
        for i, row in enumerate(rows[start : start + _BLOCK]):
            copy, original = block[i], by_row[row]
            for column in range(len(copy)):  # Numba assigns a slice more slowly.
                copy[column] = original[column]
        for place, column in enumerate(columns):
            own = table[place, start : start + _BLOCK]
            for i in range(len(own)):
                own[i] = block[i, np.uint64(column)]
    return table
