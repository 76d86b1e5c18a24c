"""Write every table and figure of the paper for a version, as a page, CSV, LaTeX and PDF. It trains what is missing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from baton_assets.cli.commands.study import FeatureOption, print_study, train_studies
from baton_assets.cli.options import HomeOption, VersionOrDir, open_home, owning_home, version_folder
from baton_assets.cli.results import say
from baton_assets.defs.assets.paper import Tabulating
from baton_assets.defs.assets.studies import Studying
from baton_assets.defs.launch import launcher
from baton_assets.paper.scores import HEADLINE
from baton_assets.paper.writing import PAGE, copy_paper, write_paper
from baton_assets.release.outputs import outside_homes
from baton_models.store.folder import VersionFolder
from baton_models.studies.catalogue import STUDIES

app = typer.Typer()


@app.command()
def paper(
    version: VersionOrDir,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where the tables go, outside the home.")],
    quick: Annotated[bool, typer.Option("--quick", help="One seed and small models; marked so in each table.")] = False,
    feature: FeatureOption = None,
    train: Annotated[bool, typer.Option(help="With --no-train, only show what the studies have scored so far.")] = True,
    home: HomeOption = None,
) -> None:
    folder, out = VersionFolder(version_folder(version, home)), outside_homes(out)
    out.mkdir(parents=True, exist_ok=True)
    if not train:
        _print_end(_write(folder, quick, out), out)
    elif faults := make_paper(folder, quick, tuple(feature or ()), out):
        print("\n".join(f"baton: {fault}" for fault in faults), file=sys.stderr)
        raise typer.Exit(1)


def make_paper(folder: VersionFolder, quick: bool, variants: tuple[str, ...], out: Path) -> list[str]:
    """Train and write the headline table, and then all the others. Gives the causes of the cells that failed."""
    outcomes = train_studies(folder.path, Studying((HEADLINE,), quick, variants))
    print_study(outcomes[0])
    sys.stdout.flush()
    _write(folder, quick, out)
    print(f"The headline table is in {out / PAGE}. The other tables follow.", file=sys.stderr)
    others = tuple(name for name in STUDIES if name != HEADLINE)
    outcomes += train_studies(folder.path, Studying(others, quick, variants))
    _print_end(_write(folder, quick, out), out)
    return list(dict.fromkeys(fault for outcome in outcomes for fault in outcome.faults))


def _write(folder: VersionFolder, quick: bool, out: Path) -> str:
    if not (owner := owning_home(folder.path)):
        return write_paper(folder, quick, out).verdict
    with launcher(open_home(owner)) as launch:
        written = launch.run("write_paper", folder.path.name, Tabulating(quick))
    copy_paper(folder, quick, out)
    return written.verdict


def _print_end(verdict: str, out: Path) -> None:
    say(verdict)
    print(f"Every table is in {out / PAGE}, with paper.csv, LaTeX and figures beside it.")
