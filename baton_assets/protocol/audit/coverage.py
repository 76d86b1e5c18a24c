"""Coverage: the tables are what they claim to be, and absence gives no label away."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from baton_assets.protocol.audit.profile import Profile, table_faults
from baton_assets.protocol.audit.validation import Evidence, below, present, unique, zero
from baton_models.schema.recipe import Audit
from baton_models.tables import TRANSITION_TASKS

NULL_SHARES = {"source": pl.String, "task": pl.String, "label": pl.Int8, "windows": pl.Int64, "nulls": pl.Float64}


def coverage(
    routes: pl.DataFrame,
    splits: pl.DataFrame,
    profiles: Mapping[str, Profile],
    marks: Mapping[str, Sequence[str]],
    rules: Audit,
) -> Iterator[Evidence]:
    faults = [(route_id, *fault) for route_id, profile in profiles.items() for fault in profile.faults]
    faults += [
        ("", *fault) for name, table in (("routes", routes), ("splits", splits)) for fault in table_faults(name, table)
    ]
    empty = Counter(name for profile in profiles.values() for name in profile.empty_channels)
    faults += [
        ("", "nulls", "grid", name, "no route has a value for this channel of the recipe: check its signals or formula")
        for name, count in empty.items()
        if count == len(profiles)
    ]
    for kind in ("schema", "ranges", "nulls"):
        found: dict[str, list[str]] = {route_id: [] for route_id in ("", *profiles)}
        for route_id, _, table, column, what in (fault for fault in faults if fault[1] == kind):
            found[route_id].append(f"{table} {column}: {what}")
        rows = [
            (route_id or "the version's own tables", len(texts), "; ".join(texts)) for route_id, texts in found.items()
        ]
        counts = pl.DataFrame(rows, schema=["route_id", "faults", "what"], orient="row")
        yield Evidence(f"coverage_{kind}", counts, [zero("faults")], f"the tables of {len(profiles)} routes")
    yield _modalities(routes)
    yield _duplicates(profiles, marks)
    shares = pl.DataFrame([row for one in profiles.values() for row in one.null_shares], NULL_SHARES, orient="row")
    yield null_shares(shares, event_counts(profiles), rules)


def event_counts(profiles: Mapping[str, Profile]) -> Counter[str]:
    return sum((Counter(profile.events) for profile in profiles.values()), Counter())


def _modalities(routes: pl.DataFrame) -> Evidence:
    flags = [column for column in routes.columns if column.startswith("has_")]
    counts = routes.select(pl.col("^.*_hz$").count(), pl.col(flags).sum()).row(0, named=True)
    listed = ", ".join(f"{name.removeprefix('has_').removesuffix('_hz')} {count}" for name, count in counts.items())
    expectations = [present(column) for column in ("vehicle_dynamics_hz", *flags)]
    table = routes.select("route_id", "vehicle_dynamics_hz", *flags)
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
