"""Placing whole groups in train, val and test, so that the parts hold their shares of routes as nearly as can be."""

import math
from collections.abc import Sequence
from itertools import product

TRAIN, VAL, TEST = range(3)
_SEARCHED = 30
"""The last routes of each held-out part are found by exact search; up to there, groups are simply taken in order."""


def place_groups(sizes: Sequence[int], placed: Sequence[int], shares: Sequence[float]) -> list[int]:
    """The part of each group, given the routes already `placed` in each part. Earlier groups are held out first."""
    total = sum(sizes) + sum(placed)
    wanted = [share * total for share in shares]
    parts, counts = [TRAIN] * len(sizes), list(placed)
    for group, size in enumerate(sizes):
        part = max((TEST, VAL), key=lambda part: wanted[part] - counts[part])
        if counts[part] + size <= wanted[part] - _SEARCHED:
            parts[group] = part
            counts[part] += size

    def cost(held_out: tuple[int, ...]) -> tuple[int, float]:
        sizes = (total - sum(held_out), *held_out)
        return sizes.count(0), round(sum((size - goal) ** 2 for size, goal in zip(sizes, wanted, strict=True)), 6)

    ideal = min(product(*((math.floor(goal), math.ceil(goal)) for goal in wanted[1:])), key=cost)
    # Each reachable pair of val and test sizes, with the first choice of groups that reaches it.
    reached: dict[tuple[int, ...], tuple[tuple[int, int], ...]] = {(counts[VAL], counts[TEST]): ()}
    for group, size in enumerate(sizes):
        if ideal in reached and not cost(ideal)[0]:
            break
        if parts[group] == TRAIN:
            for (val, test), choice in list(reached.items()):
                # A part that is already well over its share takes no more, which keeps the search small.
                if test <= wanted[TEST] + size:
                    reached.setdefault((val, test + size), (*choice, (group, TEST)))
                if val <= wanted[VAL] + size:
                    reached.setdefault((val + size, test), (*choice, (group, VAL)))
    for group, part in reached[min(reached, key=cost)]:
        parts[group] = part
    return parts
