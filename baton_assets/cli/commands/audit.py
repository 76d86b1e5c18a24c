"""Show what each check of a version's audit found."""

import sys

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, owning_home, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.home.folder import Home
from baton_assets.protocol.audit.findings import read_findings
from baton_assets.versions.auditing import current_findings
from baton_models.store.folder import VersionFolder

app = typer.Typer()


@app.command()
def audit(version: VersionOrDir, form: FormatOption = "table", home: HomeOption = None) -> None:
    folder = version_folder(version, home)
    owner = owning_home(folder)
    findings = current_findings(Home(owner), folder.name) if owner else read_findings(folder)
    if not owner and VersionFolder(folder).info().revision > 1:
        print("This is the audit as it ran when the version was frozen, before a withdrawal.", file=sys.stderr)
    print_rows(["check", "status", "summary"], [(one.check, one.status, one.summary) for one in findings], form)
