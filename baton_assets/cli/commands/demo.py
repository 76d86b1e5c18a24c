"""Simulate a fleet, ingest it, freeze a version and train the baselines. The home defaults to ./baton-demo."""

import shlex

import typer

from baton_assets.cli.commands.ingest import ingest_paths
from baton_assets.cli.commands.train import train_specs
from baton_assets.cli.freezing import freeze_version
from baton_assets.cli.options import HomeOption, open_home
from baton_assets.cli.output import print_step
from baton_assets.defs.launch import launcher
from baton_assets.defs.launch_features import import_demo_features
from baton_assets.home.folder import home_path
from baton_assets.home.versions import is_published
from baton_assets.recordings.simulator import DEMO
from baton_assets.training.running import DEFAULT_MODELS, DEFAULT_TASKS
from baton_assets.versions.demo import VERSION, claim_for_demo, demo_recipe, write_demo_fleet
from baton_models.spec import RunSpec

app = typer.Typer()


@app.command()
def demo(home: HomeOption = None) -> None:
    opened = open_home(home_path(home, "baton-demo"), create=True)
    claim_for_demo(opened)
    if not is_published(opened, VERSION):
        print_step(f"1/4 Simulating {DEMO.drivers} drivers")
        fleet = write_demo_fleet(opened)
        print_step("2/4 Ingesting their routes")
        ingest_paths(opened, [fleet], "simulated drivers")
        with launcher(opened) as launch:
            import_demo_features(launch, fleet)
    print_step(f"3/4 Freezing {VERSION}")
    freeze_version(opened, VERSION, recipe=demo_recipe())
    print_step("4/4 Training the baselines")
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
