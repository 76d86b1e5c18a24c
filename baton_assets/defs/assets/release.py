"""The release of a version. Its recipient and any folder that someone named stay out of Dagster."""

from collections.abc import Iterator

import dagster as dg

from baton_assets.defs.metadata import in_home
from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.steps import Incomplete, reply, step
from baton_assets.home.folder import Home
from baton_assets.release import publishing
from baton_assets.release.request import Request
from baton_models.support.checksums import CHECKSUMS
from baton_models.support.files import sha256


@dg.asset(
    deps=["benchmark", "version_features", "metrics"],
    check_specs=[complete_check("release")],
    group_name="release",
    **RESULT,
)
@step("creators", "sign_off")
def release(context: dg.AssetExecutionContext, home: Home, request: Request) -> Iterator[dg.MaterializeResult]:
    """A scanned copy of the version that stands alone. By default the public tier, in the home's releases/."""
    results = Results(context, home)
    done = reply(publishing.release(home, results.version, request))
    if not isinstance(done, publishing.Released):
        page = in_home(home, done.page).value
        raise Incomplete([f"Nothing is released yet. Look through {page}, and launch again with its code as sign_off."])
    counts = {name: value for name, value in vars(done).items() if name != "path"}
    own = None if request.out else home.path / "releases" / done.path.name
    yield results.made("release", own, sha256(done.path / CHECKSUMS), counts)


def definitions(home: Home) -> dg.Definitions:
    job = dg.define_asset_job("release_version", [release], description="Build, scan and log a release.")
    return dg.Definitions(assets=[release], jobs=[job])
