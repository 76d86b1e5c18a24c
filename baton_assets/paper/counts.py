"""The paper's tables about the data itself: the census, who drove what, and the action labels."""

import polars as pl

from baton_assets.paper.sheets import ALL, Entry, Sheet, share
from baton_assets.versions.sensitivity import action_sensitivity
from baton_models.loader.benchmark import Benchmark
from baton_models.tables import KINDS, PARTS, RULES, SCHEMES, STACKS

_MOVED_IN_THE_PAPER = ("stopped_speed", "turning_angle", "braking_accel", "accelerating_accel", "following_distance")
_EVENTS = pl.col("handovers") + pl.col("takeovers")


def census(bench: Benchmark) -> list[Sheet]:
    folder, routes, info = bench.folder, bench.routes, bench.info
    counts = {
        "routes": len(routes),
        "contributors": routes["contributor_id"].n_unique(),
        "car models": routes["vehicle_model"].drop_nulls().n_unique(),
        **{f"{kind}s": routes[f"{kind}s"].sum() for kind in KINDS},
        "labelled seconds": folder.count("actions", routes["route_id"]),
        "action windows": folder.count("action_windows", routes["route_id"]),
    }
    windows = folder.scan("transition_windows", routes["route_id"]).filter(sampling="sampled")
    sizes = {(task, h): size for task, h, size in windows.group_by("task", "horizon_s").len().collect().rows()}
    for kind in KINDS:
        counts |= {f"{kind} windows, {h:g} s": sizes.get((kind, h), 0) for h in info.recipe.windows.horizons_s}
    totals = [Entry("hours", ALL, "hours", float(routes["duration_s"].sum()) / 3600)]
    totals += [Entry(name, ALL, "count", float(count)) for name, count in counts.items()]

    placed = folder.splits().join(routes, on="route_id")
    rows = [(scheme, "routes", pl.len()) for scheme in SCHEMES]
    rows += [(SCHEMES[0], f"{kind}s", pl.sum(f"{kind}s")) for kind in KINDS]
    parts = [
        Entry(
            f"{scheme}, {what}",
            part,
            "count",
            None if scheme in info.unusable_schemes else placed.filter(scheme=scheme, part=part).select(count).item(),
            why=info.unusable_schemes.get(scheme),
        )
        for scheme, what, count in rows
        for part in PARTS
    ]
    leaks = [f"The {scheme} split leaks: {leak}." for scheme, leak in info.leaking_schemes.items()]
    return [Sheet("census", "Routes, events and windows", totals), Sheet("census", "Splits", parts, leaks)]


def contributors(bench: Benchmark) -> Sheet:
    routes = bench.routes.with_columns(hours=pl.col("duration_s") / 3600, minutes=pl.col("duration_s") / 60)
    people, cars = (
        routes.drop_nulls(key).group_by(key).agg(pl.sum("hours"), others=pl.col(other).drop_nulls().n_unique())
        for key, other in (("contributor_id", "vehicle_model"), ("vehicle_model", "contributor_id"))
    )

    def top(name: str, groups: pl.DataFrame, count: int) -> Entry:
        largest, whole = float(groups["hours"].top_k(count).sum()), float(routes["hours"].sum())
        return share(f"hours of the top {count} {name}", ALL, largest, whole)

    def measured(name: str, metric: str, frame: pl.DataFrame, value: pl.Expr) -> Entry:
        return Entry(name, ALL, metric, frame.select(value).item())

    entries = [
        top("contributors", people, 5),
        top("contributors", people, 20),
        top("car models", cars, 5),
        measured("the median contributor's hours", "hours", people, pl.median("hours")),
        measured("the largest contributor's hours", "hours", people, pl.max("hours")),
        measured("contributors with under 30 minutes", "count", people, (pl.col("hours") < 0.5).sum()),
        measured("contributors with several car models", "count", people, (pl.col("others") > 1).sum()),
        measured("car models with several contributors", "count", cars, (pl.col("others") > 1).sum()),
        measured("the median route's minutes", "minutes", routes, pl.median("minutes")),
        measured("the longest route's minutes", "minutes", routes, pl.max("minutes")),
    ]
    return Sheet("Table 7", "Composition", entries)


def stacks(bench: Benchmark) -> Sheet:
    entries, total = [], bench.routes.select(_EVENTS.sum()).item()
    for stack in STACKS:
        own = bench.routes.filter(stack=stack)
        events = own.select(_EVENTS.sum()).item()
        entries += [
            Entry(stack, "routes", "count", len(own)),
            Entry(stack, "hours", "hours", float(own["duration_s"].sum()) / 3600),
            Entry(stack, "events", "count", events),
            share(stack, "share of events", events, total, "the version has no event"),
        ]
    note = "openpilot_steering is openpilot's steering with the car's own cruise control."
    return Sheet("Table 8", "What assisted the driver", entries, [note])


def action_rules(bench: Benchmark) -> list[Sheet]:
    moved = action_sensitivity(bench.folder)
    entries = [
        Entry(f"{name} = {value:g}", f"by {change:+.0%}", "share", changed)
        for name, value, change, changed in moved.select("threshold", "value", "change", "share").rows()
    ]
    theirs = moved.filter(pl.col("threshold").is_in(_MOVED_IN_THE_PAPER))
    extremes = theirs.select(least=pl.min("share"), most=pl.max("share")).row(0, named=True)
    ends = [Entry(name, ALL, "share", value) for name, value in extremes.items()]
    note = f"Over the thresholds that the paper moves: {', '.join(_MOVED_IN_THE_PAPER)}."
    return [
        Sheet("Table 12", "Action labels that change when a threshold moves", entries),
        Sheet("Table 12", "The range of those shares", ends, [note]),
    ]


def co_occurrence(bench: Benchmark) -> list[Sheet]:
    holds = {rule: pl.col(f"ml_{rule}").cast(pl.Int64) for rule in RULES}
    windows = bench.folder.scan("action_windows", bench.routes["route_id"]).select(**holds).collect()
    labels, both = windows.sum_horizontal(), windows.to_numpy().T @ windows.to_numpy()
    counts = {"no label": labels == 0, "one label": labels == 1, "two labels or more": labels > 1}
    sizes = [share(name, ALL, float(chosen.sum()), len(windows)) for name, chosen in counts.items()]
    pairs = [
        share(f"of {rule}", other, int(both[i, j]), int(both[i, i]), f"{rule} holds in no window")
        for i, rule in enumerate(RULES)
        for j, other in enumerate(RULES)
    ]
    return [
        Sheet("Table 23", "Action windows by their number of labels", sizes),
        Sheet("Table 23", "The share of each row's windows that also have the column's label", pairs),
    ]
