"""The corpus's summary. It follows every change by itself; materializing it only reports it again."""

from collections.abc import Iterator

import dagster as dg

from baton_assets.defs.events import Event
from baton_assets.defs.mirror import ALL_CLEAR, CORPUS, corpus_events
from baton_assets.defs.steps import step
from baton_assets.home.folder import Home


@dg.multi_asset(specs=[CORPUS], check_specs=[ALL_CLEAR], can_subset=True)
@step()
def corpus(context: dg.AssetExecutionContext, home: Home) -> Iterator[Event]:
    yield from corpus_events(home, context.instance, always=True)


def definitions(home: Home) -> dg.Definitions:
    return dg.Definitions(assets=[corpus])
