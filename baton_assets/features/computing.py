"""Computing another package's feature from a route's tables, and checking that it doesn't read ahead."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from baton_models.store.feature_tables import Feature
from baton_models.support.errors import BatonError

_CUTS = (0.31, 0.53, 0.79)
"""Shares of the rows. They are uneven, so that no cut falls in step with a feature's period."""


def computed_rows(feature: Feature, tables: Sequence[pl.DataFrame]) -> tuple[np.ndarray, np.ndarray]:
    """The stamps and values. With the tables cut off at an instant, the rows up to it must come out the same."""

    def rows(end_s: float) -> np.ndarray:
        assert feature.compute
        early = pl.col("time_s") <= end_s
        made = feature.compute(*(table.filter(early) for table in tables))
        return feature.table().conform(made).filter(early).cast(pl.Float64).to_numpy()

    whole = rows(np.inf)
    for end_s in (whole[int(share * len(whole)), 0] for share in _CUTS if len(whole)):
        cut = rows(end_s)
        # The cut tables may end too soon to give the last rows, but those that they give must be the same.
        if not np.allclose(cut, whole[: len(cut)], rtol=1e-5, equal_nan=True):
            raise BatonError(f"{feature.name} reads ahead: its rows up to {end_s:g} s change with later data")
    return whole[:, 0], whole[:, 1:]
