"""The release of a version. Its folder and recipient come in memory, since Dagster would store a config."""

from collections.abc import Iterator

import dagster as dg

from baton_assets.defs.calls import serve
from baton_assets.defs.partitions import VERSIONS
from baton_assets.home.folder import Home
from baton_assets.support.digests import digest


@dg.asset(
    deps=["benchmark", "metrics"],
    partitions_def=VERSIONS,
    group_name="release",
    code_version="1",
    output_required=False,
)
def release(context: dg.AssetExecutionContext, home: dg.ResourceParam[Home]) -> Iterator[dg.MaterializeResult]:
    """A scanned copy of the version that stands alone. From the UI, it is the public tier, in the home's releases/."""
    from baton_assets.release import publishing
    from baton_assets.release.request import Request

    done = serve(lambda request: publishing.release(home, context.partition_key, request), Request, "release")
    if isinstance(done, publishing.Released):
        counts = {name: value for name, value in vars(done).items() if name != "path"}
        yield dg.MaterializeResult(metadata=counts, data_version=dg.DataVersion(digest(counts)))
    else:
        context.log.info("Waiting for the maintainer's sign-off on the spot check.")


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("release_version", [release], description="Build, scan and log a release.")
    return dg.Definitions(assets=[release], jobs=[job])
