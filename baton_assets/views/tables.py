"""Every table that Baton declares."""

from baton_assets.recordings.tables import ROUTE_TABLES
from baton_models.metrics.table import METRICS, PREDICTIONS
from baton_models.store.feature_tables import BUILT_IN, installed_features
from baton_models.studies.table import STUDY
from baton_models.tables import TABLES, Table


def all_tables() -> dict[str, Table]:
    features = [feature.table() for feature in (BUILT_IN | installed_features()).values() if feature.columns]
    return TABLES | ROUTE_TABLES | {table.name: table for table in (*features, METRICS, PREDICTIONS, STUDY)}
