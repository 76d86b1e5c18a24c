"""Train again the models that a withdrawal deleted, if that was cut off."""

import sys

import typer

from baton_assets.cli.options import HomeOption, open_home
from baton_assets.defs.launch import launcher
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import rebuilds

app = typer.Typer()

_MADE_BY = {
    "train": "its models and metrics are",
    "study": "a study is",
    "write_paper": "the paper's tables are",
    "write_report": "its report is",
}


@app.command()
def rebuild(home: HomeOption = None) -> None:
    opened = open_home(home)
    if not rebuilds(opened):
        print("Nothing is left to rebuild.")
    rebuild_and_say(opened)


def rebuild_and_say(home: Home) -> None:
    with launcher(home) as launch:
        for done in launch.rebuild():
            for fault in done.untrained:
                print(f"baton: not trained again: {fault}", file=sys.stderr)
            if done.job in _MADE_BY:
                print(f"{done.version}: {_MADE_BY[done.job]} rebuilt.", flush=True)
            elif done.job == "freeze" and done.revision > 1:
                print(f"{done.version} is now at revision {done.revision}.", flush=True)
