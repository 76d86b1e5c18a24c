"""The steps that `baton reproduce` adds. Between them it runs the usual jobs: ingest, freeze, features and study."""

from dataclasses import dataclass

import dagster as dg

from baton_assets.authors.reproducing import Reproduction, plan_reproduction, register_dataset
from baton_assets.defs.steps import reply, step
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest

_GROUP = "reproduction"


@dg.asset(group_name=_GROUP, code_version="1")
@step()
def authors_dataset(context: dg.AssetExecutionContext, home: Home, request: Reproduction) -> dg.MaterializeResult:
    """The authors' recordings, fetched and entered in the ledger. Only `baton reproduce` can start this."""
    intake = reply(register_dataset(home, request))
    counts = {"routes": len(intake.route_ids), "left out as withdrawn": intake.withdrawn}
    return dg.MaterializeResult(metadata=counts, data_version=dg.DataVersion(digest(sorted(intake.route_ids))))


@dataclass(frozen=True)
class Planning:
    reproduction: Reproduction
    route_ids: tuple[str, ...]


@dg.asset(deps=[authors_dataset], group_name=_GROUP, code_version="1")
@step()
def authors_version(context: dg.AssetExecutionContext, home: Home, request: Planning) -> dg.MaterializeResult:
    """The plan of a version of those routes: with the authors' labels and splits, or else with Baton's own."""
    planned = reply(plan_reproduction(home, request.reproduction, list(request.route_ids)))
    about: dict[str, str | int] = {"version": planned.name, "listed routes left out": len(planned.missed)}
    return dg.MaterializeResult(metadata=about, data_version=dg.DataVersion(planned.name))


def definitions(home: Home) -> dg.Definitions:
    jobs = [
        dg.define_asset_job("fetch_dataset", [authors_dataset], description="The first step of `baton reproduce`."),
        dg.define_asset_job("plan_reproduction", [authors_version], description="Plans a reproduction's version."),
    ]
    return dg.Definitions(assets=[authors_dataset, authors_version], jobs=jobs)
