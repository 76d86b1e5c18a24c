"""Coverage: the tables are what they claim to be, and absence gives no label away."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from baton_assets.protocol.audit.profile import Profile
from baton_assets.protocol.audit.table_suites import null_suite, range_suite, schema_suite, summarise
from baton_assets.protocol.audit.validation import Evidence, below, between, present, unique
from baton_models.schema.catalogue import catalogue_of
from baton_models.schema.recipe import Audit, Recipe
from baton_models.tables import TRANSITION_TASKS, tables_of

NULL_SHARES = {"source": pl.String, "task": pl.String, "label": pl.Int8, "windows": pl.Int64, "nulls": pl.Float64}


def coverage(
    routes: pl.DataFrame,
    splits: pl.DataFrame,
    profiles: Mapping[str, Profile],
    marks: Mapping[str, Sequence[str]],
    recipe: Recipe,
) -> Iterator[Evidence]:
    declared, about = tables_of(catalogue_of(recipe)), f"the tables of {len(profiles)} routes"
    own = {"routes": summarise(routes, declared["routes"]), "splits": summarise(splits, declared["splits"])}
    summaries = {"the version's own": own} | {route_id: profile.summaries for route_id, profile in profiles.items()}
    yield schema_suite(summaries, declared, about)
    yield range_suite(summaries, declared, about)
    yield null_suite(summaries, declared, about)
    if recipe.channels:
        yield _recipe_channels(profiles, recipe)
    yield _modalities(routes)
    yield _duplicates(profiles, marks)
    shares = pl.DataFrame([row for one in profiles.values() for row in one.null_shares], NULL_SHARES, orient="row")
    yield null_shares(shares, event_counts(profiles), recipe.audit)


def _recipe_channels(profiles: Mapping[str, Profile], recipe: Recipe) -> Evidence:
    """A channel that no route has a value for is a mistake in the recipe."""
    rows = [(name, sum(name not in one.empty_channels for one in profiles.values())) for name in recipe.channels]
    table = pl.DataFrame(rows, ["channel", "routes"], orient="row")
    what = "no route has a value for this channel of the recipe: check its signals or formula"
    reported = table.select("channel", what=pl.lit(what))
    suite = [between("routes", 1, None)]
    return Evidence("coverage_nulls", table, suite, shown=True, subject="recipe_channels", reported=reported)


def event_counts(profiles: Mapping[str, Profile]) -> Counter[str]:
    return sum((Counter(profile.events) for profile in profiles.values()), Counter())


def _modalities(routes: pl.DataFrame) -> Evidence:
    flags = [column for column in routes.columns if column.startswith("has_")]
    counts = routes.select(pl.col("^.*_hz$").count(), pl.col(flags).sum()).row(0, named=True)
    listed = ", ".join(f"{name.removeprefix('has_').removesuffix('_hz')} {count}" for name, count in counts.items())
    table, expectations = routes.select("route_id", "vehicle_dynamics_hz"), [present("vehicle_dynamics_hz")]
    return Evidence("coverage_modalities", table, expectations, f"of {len(routes)} routes: {listed}")


def _duplicates(profiles: Mapping[str, Profile], marks: Mapping[str, Sequence[str]]) -> Evidence:
    rows = [
        (route_id, fingerprint)
        for route_id, profile in profiles.items()
        for fingerprint in sorted({*marks[route_id], profile.checksums.get("grid", route_id)})
    ]
    table = pl.DataFrame(rows, schema=["route_id", "fingerprint"], orient="row")
    # Numbered, since findings are stored where a withdrawal does not reach.
    table = table.with_columns(pl.col("fingerprint").rank("dense"))
    return Evidence("coverage_duplicates", table, [unique("fingerprint")], f"the content of {len(profiles)} routes")


def null_shares(shares: pl.DataFrame, events: Mapping[str, int], rules: Audit) -> Evidence:
    """`shares` has the columns NULL_SHARES, and covers only the routes that have each stream or feature."""

    def share(label: int) -> pl.Expr:
        return (pl.col("nulls").filter(label=label).sum() / pl.col("windows").filter(label=label).sum()).round(6)

    enough = [task for task, count in events.items() if count >= rules.min_events]
    table = (
        shares.filter(pl.col("task").is_in(enough))
        .group_by("source", "task")
        .agg(positives=share(1), negatives=share(0))
        .drop_nans()
        .with_columns(gap=(pl.col("positives") - pl.col("negatives")).abs().round(6))
        .sort("source", "task")
    )
    if table.is_empty():
        summary = f"no task has {rules.min_events} events and windows of both labels"
    else:
        summary = f"the widest gap is {100 * table.select(pl.max('gap')).item():.1f} points"
        summary += f" (limit {100 * rules.max_null_share_gap:g}){unjudged(events, rules)}"
    expectations = [present("gap"), below("gap", rules.max_null_share_gap)]
    return Evidence("coverage_null_shares", table, expectations, summary, shown=True, judged=bool(len(table)))


def unjudged(events: Mapping[str, int], rules: Audit) -> str:
    few = [task for task in TRANSITION_TASKS if events.get(task, 0) < rules.min_events]
    return f"; too few events to judge {', '.join(few)}" if few else ""
