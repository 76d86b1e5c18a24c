"""Simulate a fleet, ingest it, freeze a version and train the baselines. The home defaults to ./baton-demo."""

import hashlib
import shlex

import typer

from baton_assets.cli.commands.ingest import ingest_paths
from baton_assets.cli.commands.train import train_specs
from baton_assets.cli.freezing import freeze_version
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.defs.launch import launcher
from baton_assets.defs.launch_features import import_demo_features
from baton_assets.home.folder import Home, home_path
from baton_assets.home.versions import is_published
from baton_assets.recordings.simulator import DEMO, write_fleet
from baton_assets.support.shipped import shipped
from baton_assets.training.running import DEFAULT_MODELS, DEFAULT_TASKS
from baton_models.schema.recipe import read_recipe
from baton_models.spec import RunSpec

app = typer.Typer()

VERSION = "benchmark_v2"
KEY = hashlib.sha256(b"Baton's demo").digest()
"""Fixed, so that every demo has the same pseudonyms and splits. A home with this key takes no real drive."""


@app.command()
def demo(home: HomeOption = None) -> None:

    opened = open_home(home_path(home, "baton-demo"), create=True)
    freeze_demo(opened)
    _step("4/4 Training the baselines")
    specs = [RunSpec(model=model, task=task, quick=True) for task in DEFAULT_TASKS for model in DEFAULT_MODELS]
    print()
    trained = train_specs(opened.versions / VERSION, specs)
    print(
        f"\nTry next:\n  export BATON_HOME={shlex.quote(str(opened.path))}\n  baton status\n"
        '  baton sql "SELECT kind, subtype, count(*) AS events FROM events GROUP BY ALL"\n'
        f"  baton train {VERSION} --task anticipation --quick\n  baton report {VERSION}\n  baton ui"
    )
    if not trained:
        raise typer.Exit(1)


def freeze_demo(home: Home) -> None:

    home.claim_kind(True, "The demo")
    home.make_key(KEY)
    if not is_published(home, VERSION):
        _step(f"1/4 Simulating {DEMO.drivers} drivers")
        write_fleet(DEMO, home.inbox / "simulated")
        _step("2/4 Ingesting their routes")
        ingest_paths(home, [home.inbox / "simulated"], "simulated drivers")
        with launcher(home) as launch:
            import_demo_features(launch, home.inbox / "simulated")
    _step(f"3/4 Freezing {VERSION}")
    freeze_version(home, VERSION, recipe=read_recipe(shipped("splits") / VERSION / "recipe.toml"))


def _step(title: str) -> None:
    typer.secho(title, bold=True, err=True)
