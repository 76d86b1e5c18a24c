"""The rows that a tree of a large table is grown from."""

import numpy as np
import pytest

from baton_models.trees import drawing


def gradients(seed, rows=500):
    """Of either sign and of very different sizes. Some are 0."""
    rng = np.random.default_rng(seed)
    return (rng.normal(size=rows) * rng.lognormal(0, 1.5, rows) * (rng.random(rows) > 0.1)).astype("f4")


@pytest.mark.parametrize("seed", range(3))
def test_each_row_is_drawn_as_often_as_its_chance_says(seed):
    sizes, rng, times, draws = np.abs(gradients(seed)), np.random.default_rng(seed), np.zeros(500), 4000
    expected = np.minimum(100 * sizes / sizes.sum(), 1)
    for _ in range(draws):
        rows, chances = drawing.draw(gradients(seed), 100, rng)
        assert (np.diff(rows.astype(int)) > 0).all() and abs(len(rows) - expected.sum()) < 1
        assert np.allclose(chances, expected[rows], rtol=1e-5, atol=0)
        times[rows] += 1
    assert (expected == 1).any() and (expected == 0).any()
    assert (
        abs(times / draws - expected) <= 5 * np.sqrt(expected * (1 - expected) / draws) + 1e-3 * (expected % 1 > 0)
    ).all()


def test_rows_without_any_gradient_are_not_drawn():
    assert len(drawing.draw(np.zeros(50, "f4"), 10, np.random.default_rng(0))[0]) == 0


@pytest.mark.parametrize(
    ("rows", "outputs", "most"),
    [(20_000, 1, 20_000), (300, 7, 300), (30_000, 1, 20_000), (90_000, 1, 45_000), (840_000, 7, 60_000)],
)
def test_how_many_rows_a_tree_may_have(rows, outputs, most):
    assert drawing.most_rows(rows, outputs) == most


@pytest.mark.parametrize("count", [0, 1, 64, 65, 300])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_picking_is_indexing(count, dtype):
    rng = np.random.default_rng(count)
    table, rows = rng.integers(0, 1000, (400, 37)).astype(dtype), rng.permutation(400)[:count].astype("u4")
    columns = rng.permutation(37)[:20]
    np.testing.assert_array_equal(drawing.picked(table, rows, columns), table[np.ix_(rows, columns)].T)
