"""Show what each check of a version's audit found."""

import typer

from baton_assets.cli.options import FormatOption, HomeOption, VersionOrDir, version_folder
from baton_assets.cli.output import print_rows
from baton_assets.protocol.audit.findings import read_findings

app = typer.Typer()


@app.command()
def audit(version: VersionOrDir, form: FormatOption = "table", home: HomeOption = None) -> None:

    findings = read_findings(version_folder(version, home))
    print_rows(["check", "status", "summary"], [(one.check, one.status, one.summary) for one in findings], form)
