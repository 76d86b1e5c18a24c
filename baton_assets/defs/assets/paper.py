"""The paper's tables and figures for a version, from what its studies have scored."""

from dataclasses import dataclass

import dagster as dg

from baton_assets.defs.results import RESULT, Results, complete_check
from baton_assets.defs.steps import reply, step
from baton_assets.home.folder import Home
from baton_assets.paper.writing import PAGE, write_paper
from baton_models.support.files import sha256


@dataclass(frozen=True)
class Tabulating:
    quick: bool = True
    """Show the quick studies' scores, and not the full ones'."""


@dg.asset(deps=["benchmark", "studies"], check_specs=[complete_check("paper")], group_name="reproduction", **RESULT)
@step()
def paper(context: dg.AssetExecutionContext, home: Home, request: Tabulating) -> dg.MaterializeResult:
    """Each table of the paper by its number, as one offline page, CSV, LaTeX and PDF. It trains nothing."""
    results = Results(context, home)
    written = reply(write_paper(results.folder, request.quick))
    about = {"quick": request.quick, "published figures": written.verdict}
    return results.made("paper", written.folder / PAGE, sha256(written.folder / PAGE), about)


WRITE_PAPER = dg.define_asset_job("write_paper", [paper], description="Write the paper's tables from the studies.")


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[paper], jobs=[WRITE_PAPER])
