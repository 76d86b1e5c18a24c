import numpy as np
import pytest

from baton_models.loader.statistics import window_statistics


def by_numpy(values, hz):
    time_s, known = np.flatnonzero(~np.isnan(values)) / hz, values[~np.isnan(values)].astype(float)
    if not len(known):
        return [np.nan] * 7
    slope = np.polyfit(time_s, known - known[0], 1)[0] if len(known) > 1 else np.nan
    return [known.mean(), known.std(), known.min(), known.max(), known[0], known[-1], slope]


@pytest.mark.parametrize("points", [1, 2, 7, 250])
def test_the_statistics_are_numpys_whatever_the_signs_of_values_and_of_nans(points):
    rng = np.random.default_rng(points)
    noise = rng.standard_normal(300)
    signals = [noise, -np.abs(noise), 1e4 + noise, np.where(noise > 0, 0.0, -0.0), np.full(300, -2.5)]
    blanks = [np.nan, -np.nan, np.copysign(np.nan, rng.standard_normal(300))]
    columns = [
        np.where(rng.random(300) < share, blank, signal)
        for signal in signals
        for blank in blanks
        for share in (0, 0.3, 0.99, 1)
    ]
    grid, ends = np.array(columns, np.float32).T, rng.integers(points, 301, 6)
    expected = [np.concatenate([by_numpy(one, 50) for one in grid[end - points : end].T]) for end in ends]
    np.testing.assert_allclose(window_statistics(grid, ends, points, 50), expected, 1e-6, 1e-7)
