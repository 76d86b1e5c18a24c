"""Routes and versions as dynamic partitions, kept in step with the ledger."""

import dagster as dg

from baton_assets.home.folder import Home
from baton_assets.home.routes import route_contributors
from baton_assets.home.versions import published

ROUTES = dg.DynamicPartitionsDefinition(name="routes")
VERSIONS = dg.DynamicPartitionsDefinition(name="versions")
ROUTES_PER_RUN = 250


def mirror_partitions(home: Home, instance: dg.DagsterInstance) -> list[str]:
    """Make the partitions those of the ledger, and give the routes' in Dagster's order."""
    with home.lock("partitions"):
        shown = instance.get_dynamic_partitions("routes")
        known = list(route_contributors(home))
        for gone in set(shown) - set(known):
            instance.delete_dynamic_partition("routes", gone)
        instance.add_dynamic_partitions("routes", known)
        instance.add_dynamic_partitions("versions", published(home))
        return list(instance.get_dynamic_partitions("routes"))


def range_tags(keys: list[str]) -> dict[str, str]:
    return {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
