"""One tree of XGBoost's `hist` method on a CPU: the same splits and leaves, in a fraction of its time.

XGBoost sums every column for every tree, whatever `colsample_bytree` is, and as two doubles a bin. Here only the tree's
own columns are summed. A row's gradient and hessian are *packed* into the high and the low half of one integer, so that
adding a row to a bin is one addition, and is exact.
"""

import numba
import numpy as np

PENALTY, LEAST_GAIN = 1.0, 1e-6
"""XGBoost's `reg_lambda`, and the gain below which it doesn't split."""
MISSING = 0
"""The bin of a missing value. The other bins follow in the order of their values."""
LANES = 4
"""Columns are summed in groups of so many. A node's *sums* hold bin 0 of each, then bin 1 of each, and so on."""
BLOCK = 512
"""So many rows are led down a tree together."""

NODE = np.dtype(
    [
        ("left", "u4"),  # The right child is the next node. A leaf has 0.
        ("column", "u4"),
        ("last_left_bin", "u2"),
        ("missing_right", "?"),
        ("gain", "f4"),
        ("gradient", "f4"),
        ("hessian", "f4"),
        ("packed", "i8"),
        ("packed_left", "i8"),
    ],
    align=True,
)

Units = tuple[np.float32, np.float32]
"""What 1 stands for in the gradient's and in the hessian's half of a packed number."""


def grow(
    bins: np.ndarray, width: int, columns: np.ndarray, slopes: np.ndarray, max_depth: int, min_child_weight: float
) -> np.ndarray:
    """The tree's nodes, level by level.

    `bins` is (columns, rows), with `width` different bins. `slopes` holds the gradients and the hessians of its first
    rows, and any further rows are ignored.
    """
    units = tuple(np.abs(slopes).sum(axis=1).clip(1e-20) / np.float32(2**30))
    least = np.int32(min(max(np.ceil(min_child_weight / float(units[1])), 1), 2**31 - 1))
    groups = np.resize(columns, (-(-len(columns) // LANES), LANES))  # A column that fills up the last one never wins.
    return _grow(bins, width, groups, _packed(slopes, units), units, max_depth, least)


def add_leaves(bins: np.ndarray, nodes: np.ndarray, values: np.ndarray, margins: np.ndarray) -> None:
    """Add to each row's margin the value of the node in which it ends."""
    places = np.zeros(bins.shape[1], np.min_scalar_type(len(nodes)))
    _descend(bins, nodes, 0, 1, places)
    _add_values(values, places, margins)


@numba.njit(cache=True, nogil=True)
def _add_values(values: np.ndarray, places: np.ndarray, margins: np.ndarray) -> None:
    for row in range(len(places)):
        margins[row] += values[places[row]]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _packed(slopes: np.ndarray, units: Units) -> np.ndarray:
    packed = np.empty(slopes.shape[1], np.int64)
    for row in range(len(packed)):
        gradient, hessian = np.int32(np.rint(slopes[0, row] / units[0])), np.int32(np.rint(slopes[1, row] / units[1]))
        packed[row] = (np.int64(gradient) << 32) + hessian
    return packed


@numba.njit(cache=True, nogil=True)
def _grow(
    bins: np.ndarray, width: int, groups: np.ndarray, packed: np.ndarray, units: Units, max_depth: int, least: np.int32
) -> np.ndarray:
    """A group's sums are tried as soon as they are made, while they are in the cache."""
    nodes, places = np.zeros(2 * min(2**max_depth, len(packed) + 1), NODE), np.zeros(len(packed), np.uint32)
    _make_leaf(nodes, 0, packed.sum(), units)
    first, end, sums = 0, 1, np.zeros((len(groups), 1, width * LANES), np.int64)
    for group, columns in enumerate(groups):
        _add_rows(bins, columns, None, None, packed, sums[group, 0])
        _cumulate(sums[group, 0])
        _try_splits(nodes[:1], columns, sums[group], units, least)
    for depth in range(1, max_depth + 1):
        parents = np.flatnonzero(nodes[first:end]["gain"])
        for pair, parent in enumerate(parents):
            node = nodes[first + parent]
            node["left"] = end + 2 * pair
            _make_leaf(nodes, end + 2 * pair, node["packed_left"], units)
            _make_leaf(nodes, end + 2 * pair + 1, node["packed"] - node["packed_left"], units)
        before, first, end = first, end, end + 2 * len(parents)
        if depth == max_depth or first == end:
            break
        _descend(bins, nodes[:end], before, first, places)
        smaller, rows, offsets, values = _smaller_children(places, first, end, width, packed)
        above, sums = sums, np.empty((len(groups), end - first, width * LANES), np.int64)
        for group, columns in enumerate(groups):
            own = sums[group]
            own.fill(0)
            _add_rows(bins, columns, rows, offsets, values, own.reshape(-1))
            for pair, child in enumerate(smaller):
                _cumulate(own[child])
                np.subtract(above[group, parents[pair]], own[child], own[child ^ 1])
            _try_splits(nodes[first:end], columns, own, units, least)
    return nodes[:end].copy()


@numba.njit(cache=True, nogil=True)
def _make_leaf(nodes: np.ndarray, place: int, packed: int, units: Units) -> None:
    node = nodes[place]
    node["packed"] = packed
    node["gradient"], node["hessian"] = (packed >> 32) * units[0], np.int32(packed) * units[1]


@numba.njit(cache=True, nogil=True)
def _descend(bins: np.ndarray, nodes: np.ndarray, first: int, end: int, places: np.ndarray) -> None:
    """Lead the rows from the level of `nodes[first:end]` to their leaves.

    Each node that a block of rows reaches looks at the whole block. That is vectorised, as a walk by each row is not.
    """
    reached, as_place, as_bin = np.empty(len(nodes), np.bool_), places.dtype.type, bins.dtype.type
    for start in range(0, len(places), BLOCK):
        block = places[start : start + BLOCK]
        reached[first:end], reached[end:] = True, False
        for place in range(first, len(nodes)):
            node = nodes[place]
            if not (reached[place] and node["left"]):
                continue
            values, own, left = bins[node["column"]][start:], as_place(place), as_place(node["left"])
            last, missing_right, any_left, any_right = (
                as_bin(node["last_left_bin"]),
                node["missing_right"],
                False,
                False,
            )
            for i in range(len(block)):
                here, right = block[i] == own, (values[i] > last) | ((values[i] == MISSING) & missing_right)
                block[i] = as_place(left + right) if here else block[i]
                any_left, any_right = any_left | (here & ~right), any_right | (here & right)
            reached[left], reached[left + 1] = any_left, any_right


@numba.njit(cache=True, nogil=True)
def _smaller_children(
    places: np.ndarray, first: int, end: int, width: int, packed: np.ndarray
) -> tuple[np.ndarray, ...]:
    """One child of each pair in a level, with its rows, their offsets in the level's sums, and their packed numbers.

    The other child's sums are what is left of the parent's, so a wrong guess at the smaller one only costs time.
    """
    sizes = np.bincount(places[::16], minlength=end)[first:]
    smaller = np.arange(0, end - first, 2) + (sizes[1::2] < sizes[::2])
    wanted, rows, count = np.zeros(end, np.int64), np.empty(len(packed) + 1, np.uint32), 0
    wanted[first + smaller] = 1
    for row in range(len(packed)):
        rows[count] = row
        count += wanted[places[row]]
    rows = rows[:count]
    return smaller, rows, ((places[rows] - first) * width).astype(np.uint32), packed[rows]


@numba.njit(cache=True, nogil=True)
def _add_rows(
    bins: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray | None,
    offsets: np.ndarray | None,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Most of a fit's time. The indices are unsigned, since Numba would check a signed one for being negative."""
    a, b, c, d = bins[columns[0]], bins[columns[1]], bins[columns[2]], bins[columns[3]]
    for i in range(len(values)):
        row, offset, value = i if rows is None else rows[i], np.uint32(0) if offsets is None else offsets[i], values[i]
        for lane, place in enumerate((a[row], b[row], c[row], d[row])):
            sums[np.uint64(LANES) * (offset + place) + np.uint64(lane)] += value


@numba.njit(cache=True, nogil=True)
def _cumulate(sums: np.ndarray) -> None:
    """Each bin but the missing one gets what a split after it would send left."""
    for i in range(len(sums) - 2 * LANES):
        sums[i + 2 * LANES] += sums[i + LANES]


@numba.njit(cache=True, nogil=True)
def _try_splits(nodes: np.ndarray, columns: np.ndarray, sums: np.ndarray, units: Units, least: np.int32) -> None:
    """Give each node the best split on these columns, if it beats the one that it has. Ties go as in XGBoost."""
    steps = sums.shape[1] // LANES - 1
    with_missing, gains = np.empty(steps * LANES, np.int64), np.empty(steps * LANES, np.float32)
    for place, node in enumerate(nodes):
        missing, lefts = sums[place, :LANES], sums[place, LANES:]
        if np.int32(node["packed"]) < 2 * least:
            continue
        for missing_right in (True, False):
            if not missing_right:
                if not missing.any():
                    break
                for step in range(steps):
                    for lane in range(LANES):
                        with_missing[LANES * step + lane] = lefts[LANES * step + lane] + missing[lane]
                lefts = with_missing
            best: np.float32 = max(node["gain"], np.float32(LEAST_GAIN))
            for lane in range(LANES if _any_gain_over(best, lefts, node["packed"], units, least, gains) else 0):
                for step in range(steps) if missing_right else range(steps - 1, -1, -1):
                    if gains[LANES * step + lane] > best:
                        best = node["gain"] = gains[LANES * step + lane]
                        node["column"], node["last_left_bin"] = columns[lane], step + 1
                        node["missing_right"], node["packed_left"] = missing_right, lefts[LANES * step + lane]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _any_gain_over(
    best: np.float32, lefts: np.ndarray, packed: int, units: Units, least: np.int32, gains: np.ndarray
) -> bool:
    """Fills `gains`, with 0 where a child would weigh less than `least`. With no branch, the loop is vectorised."""
    gradient, hessian, halves, found = np.int32(packed >> 32), np.int32(packed), lefts.view(np.int32), False
    unsplit = _worth(gradient, hessian, units)
    for i in range(len(gains)):
        left, left_hessian = halves[2 * i + 1], halves[2 * i]
        right, right_hessian = np.int32(gradient - left), np.int32(hessian - left_hessian)
        gain = _worth(left, left_hessian, units) + _worth(right, right_hessian, units) - unsplit
        gains[i] = gain = gain if (left_hessian >= least) & (right_hessian >= least) else np.float32(0)
        found |= bool(gain > best)
    return found


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _worth(gradient: np.int32, hessian: np.int32, units: Units) -> np.float32:
    return np.square(np.float32(gradient) * units[0]) / (np.float32(hessian) * units[1] + np.float32(PENALTY))
