"""Keeping a route's features when the same files are decoded again, since imported ones can't be made again."""

import polars as pl

from baton_assets.corpus import feature_store
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.corpus.integrity import store_table
from baton_models.support.files import atomic, link, read_table


def carry_features(old: DecodedRoute, new: DecodedRoute) -> None:
    """Where the route's clock has moved, imported rows move with it, and the others are left to be extracted."""
    shift_s, present = old.recorded_origin_s - new.recorded_origin_s, feature_store.records(new)
    for name, record in feature_store.records(old).items():
        source, target = feature_store.feature_file(old, name), feature_store.feature_file(new, name)
        if name in present or (shift_s and not record.method.startswith(feature_store.IMPORTED)):
            continue
        if shift_s:
            store_table(target, read_table(source).with_columns(pl.col("time_s") + shift_s))
        for suffix in (".json",) if shift_s else (".parquet", ".sha256", ".json"):
            with atomic(target.with_suffix(suffix)) as scratch:
                link(source.with_suffix(suffix), scratch)
