"""A release's README.md: a Hugging Face dataset card that says all that is needed to use it without Baton."""

from collections.abc import Iterator
from textwrap import dedent

import yaml

from baton_assets.privacy.allowed import SPLITS
from baton_assets.privacy.terms import SAMPLE, Terms
from baton_assets.release.contents import usable_scheme
from baton_assets.release.reproduction import RESULTS
from baton_assets.release.tables import task_horizon
from baton_assets.versions.composition import Composition
from baton_assets.versions.datasheet import SIMULATED, splits_table, totals_table
from baton_models.loader.features import feature_names
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.markdown import markdown_table
from baton_models.support.wording import counted
from baton_models.tables import Table

KEYWORDS = ["driving automation", "takeover", "handover", "driver behaviour", "time series", "openpilot"]
CONDITIONS = """These conditions protect the contributors, and bind everyone who holds this data:

- Do not try to identify a contributor or anyone else, or to work out where or when a route was driven.
- Do not use it to watch, profile or score an individual, as for insurance, employment or policing.
- When the maintainer issues a withdrawal notice, purge every copy: `baton verify DIR --notice FILE --purge`.
"""
_FILES = {
    "tasks": "each task's windows with their allowed statistics, by part",
    "routes.parquet": "each route's contributor, car and coverage; `splits.parquet` has its part under each scheme",
    "grid": "every signal at every instant; like the other tables, a Parquet file per route",
    "events": "handovers and takeovers",
    "transition_windows": "the windows at every horizon and sampling; `action_windows` has those of `action`",
    "features": "video, pose and road features; `audits/` has their checks",
    "video": "blurred video, with each frame's time; a video without frame times starts at 0 s",
    SAMPLE: "a few routes that open like the whole",
    "version.json": "the recipe, the channels and the input sets",
    "reproduce.sh": "the commands behind the results; `constraints.txt` pins their packages",
    RESULTS: "the scores that the maintainer got from them",
    "DATASHEET.md": "composition, skews, privacy risks and forbidden uses",
    "DICTIONARY.md": "every table and column",
    "CHANGELOG.md": "what changed, and each withdrawal",
    "audit.json": "the audit, as it ran when the version was frozen",
    "expectations.json": "the audit's Great Expectations suites",
    "croissant.json": "Croissant metadata; `.zenodo.json` has what a DOI needs",
}


def title(info: VersionInfo) -> str:
    return f"BATON {info.name}" + (" (simulated)" if info.simulated else "")


def about(info: VersionInfo, made: Composition) -> str:
    own = ", ".join(info.recipe.own_choices)
    return (
        f"{made.hours:,.2f} hours of {'simulated' if info.simulated else 'everyday'} driving with driver assistance, "
        f"in {counted(made.routes, 'route')} by {counted(made.contributors, 'contributor')}, for predicting when a "
        "driver hands control to the assistant or takes it back. It follows the protocol of the BATON benchmark "
        "(arXiv 2604.07263), and was built with Baton, an independent implementation."
        + (f" Its recipe departs from that protocol in {own}, so its scores are not the protocol's." if own else "")
    )


def card(folder: VersionFolder, info: VersionInfo, terms: Terms, made: Composition, tables: dict[str, Table]) -> str:
    """`tables` are the release's, by the pattern of their files."""
    held = [(f"`{name}`", what) for name, what in _FILES.items() if (folder.path / name).exists()]
    blocks = [
        *([_front_matter(folder, info, tables)] if terms.tier == "public" else []),
        f"# BATON {info.name}, revision {info.revision}: {terms.tier} tier",
        *([SIMULATED] if info.simulated else []),
        *(["For one recipient, and not to be passed on: see `LICENSE`."] if terms.recipient else []),
        *(about(info, made), totals_table(made), splits_table(folder, info)),
        *_tasks(info),
        *_without_baton(folder, info, terms),
        *_with_baton(info),
        *("## Files", "`sha256sum -c CHECKSUMS.sha256` checks them.", markdown_table(["path", "holds"], held)),
        *("## Licence", f"CC BY-NC 4.0. {CONDITIONS}"),
    ]
    return "\n\n".join(blocks)


def _task_splits(folder: VersionFolder, task: str) -> dict[str, str]:
    """The files of each part that has windows."""
    patterns = {split: f"tasks/{task}/{split}/*.parquet" for split in SPLITS.values()}
    return {split: pattern for split, pattern in patterns.items() if folder.files(pattern)}


def _front_matter(folder: VersionFolder, info: VersionInfo, tables: dict[str, Table]) -> str:
    # Only a task's table has parts: those of the others depend on the scheme, and are in `splits`.
    configs = {name: splits for name in info.catalogue.tasks if (splits := _task_splits(folder, name))}
    configs |= {table.name: {"full": files} for files, table in tables.items() if not files.startswith("tasks/")}
    front = {
        "pretty_name": title(info),
        "license": "cc-by-nc-4.0",
        "task_categories": ["tabular-classification", "time-series-forecasting"],
        "tags": [*KEYWORDS, *(["synthetic"] if info.simulated else [])],
        "configs": [
            {"config_name": name, "data_files": [{"split": split, "path": path} for split, path in splits.items()]}
            | ({"default": True} if name == "takeover" else {})
            for name, splits in configs.items()
        ],
    }
    return f"---\n{yaml.safe_dump(front, sort_keys=False)}---"


def _tasks(info: VersionInfo) -> Iterator[str]:
    catalogue = info.catalogue
    yield "## Tasks and their inputs"
    yield (
        f"A window is the {info.recipe.windows.length_s:g} s of a route before `end_s`. Some signals give a task's "
        "answer away: the assistant's own state, for one, shows who is driving. So each task accepts only certain "
        "input sets, and a score counts only if the model read no other channel."
    )
    tasks = ((f"`{name}`", task.question, _listed(task.inputs)) for name, task in catalogue.tasks.items())
    yield markdown_table(["task", "asks", "input sets, the default first"], tasks)
    sets = (
        (f"`{name}`", len(held), _listed(tuple(one for one in catalogue.names if one not in held)) or "none")
        for name, held in catalogue.input_sets.items()
    )
    yield markdown_table(["input set", "channels", "those of `grid` that it leaves out"], sets)


def _without_baton(folder: VersionFolder, info: VersionInfo, terms: Terms) -> Iterator[str]:
    whole = [name for name in ("takeover", *info.catalogue.tasks) if len(_task_splits(folder, name)) == len(SPLITS)]
    if not whole:
        return
    task, inputs = whole[0], info.catalogue.tasks[whole[0]].inputs[0]
    yield "## Use it without Baton"
    yield (
        f"Each task has a table in three parts, split by `{terms.scheme}`; a part with no window is left out. "
        "A row is a window: its `window_id`, `route_id`, `end_s` and `label`, and seven statistics of each channel of "
        "the task's default input set. No forbidden channel is in it. "
        f"Events count within {task_horizon(info.recipe):g} s, and the windows are the "
        "`sampled` ones. Score each window from its own inputs alone: their spacing in time gives the label away. "
        "Run the examples in this folder."
    )
    if leak := info.leaking_schemes.get(str(terms.scheme)):
        yield f"**That split leaks** ({leak}), so scores on it are too high."
    if terms.tier == "public":
        yield _python(f"""
            import os

            from datasets import load_dataset

            parts = load_dataset(os.getcwd(), "{task}")  # or "OWNER/NAME" on Hugging Face
            train, validation, test = (parts[part].to_pandas() for part in ("train", "validation", "test"))
            inputs, labels = train.drop(columns=["window_id", "route_id", "end_s", "label"]), train["label"]
        """)
    yield "`grid` holds every channel, so choose the input set yourself. With pandas, the signals of one window:"
    yield _python(f"""
        import json
        from pathlib import Path

        import pandas as pd

        allowed = json.loads(Path("version.json").read_text("utf-8"))["catalogue"]["input_sets"]["{inputs}"]
        window = pd.read_parquet("tasks/{task}/test").iloc[0]
        grid = pd.read_parquet(f"grid/{{window.route_id}}.parquet")
        signals = grid.loc[grid["time_s"] < window.end_s - 1e-6, allowed].tail({info.recipe.window_points})
    """)
    source = next((f"features/{name}" for name in feature_names(folder)), "forecast")
    yield f"Every table has `route_id` to join on. With DuckDB, the latest row of `{source}` at each window's end:"
    yield _python(f'''
        import duckdb

        joined = duckdb.sql("""
            SELECT windows.window_id, windows.label, latest.*
            FROM 'tasks/{task}/test/*.parquet' AS windows
            ASOF LEFT JOIN '{source}/*.parquet' AS latest
                ON latest.route_id = windows.route_id AND latest.time_s <= windows.end_s
        """).df()
    ''')


def _with_baton(info: VersionInfo) -> Iterator[str]:
    scheme = usable_scheme(info)
    choice = f'part="test", scheme="{scheme}"' if scheme else "part=None, scheme=None"
    yield "## Use it with Baton"
    yield "The loader, `baton-models`, gives every horizon, scheme and input set, and scores your predictions."
    yield _python(f"""
        from baton_models import Benchmark

        bench = Benchmark(".")  # or "hf://datasets/OWNER/NAME"
        windows = bench.windows("takeover", horizon={task_horizon(info.recipe):g}, {choice})
        signals = bench.signals(windows)
    """)
    commands = ["baton verify .", *([f"baton train . --quick --scheme {scheme}"] if scheme else [])]
    yield "The whole of Baton also checks a copy and trains the baselines on it."
    yield "```sh\n" + "\n".join(commands) + "\n```"


def _python(code: str) -> str:
    return f"```python\n{dedent(code).strip()}\n```"


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)
