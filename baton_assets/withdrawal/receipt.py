"""Telling the maintainer what a withdrawal erases, and what it leaves for them."""

from baton_assets.withdrawal.notice import NOTICE
from baton_assets.withdrawal.scope import Scope
from baton_models.support.wording import counted


def receipt(scope: Scope) -> str:
    """It names source files, so it is printed and never stored."""
    what, stays = counted(len(scope.route_ids), "route"), "; the contributor stays" if scope.owners else ""
    lines = [
        f"The contributor, their consent and {what}." if scope.devices else f"{what}{stays}.",
        f"Whose: {', '.join(scope.owners) or 'nobody has been named'}.",
        f"Versions that change: {', '.join(scope.versions) or 'none'}.",
    ]
    if scope.emptied:
        lines.append(
            f"A part is left empty, so these become unusable and lose their models: {', '.join(scope.emptied)}."
        )
    if not (scope.source_files or scope.copies):
        lines.append("Baton knows of nothing outside the home.")
    for heading, items in (
        ("Source files outside the home, which Baton leaves for you to deal with:", scope.source_files),
        ("Exported copies outside the home, which Baton leaves for you to deal with:", scope.copies),
        ("Baton can't read these files in the inbox. Delete any that may hold their drives:", scope.unlisted),
        ("These archives keep files that are part of no route. Delete any of those that is theirs:", scope.archives),
        ("These routes have no owner, and stay. If one is theirs, `baton withdraw ROUTE_ID` erases it:", scope.unowned),
    ):
        lines += [heading, *(f"  {item}" for item in items)] if items else []
    if scope.versions:
        lines.append("The versions' models, studies and reports are made again where they can be.")
        lines.append(f"After the erasure, send the home's {NOTICE} to everyone who has a copy; it says what to do.")
    lines.append(f"Keep {NOTICE} apart from your backups: after a restore, `baton withdraw --notice` needs it.")
    return "\n".join(lines)


def in_short(scope: Scope) -> str:
    """The receipt without its names and paths, which Dagster may store."""
    emptied = f" Left with an empty part: {', '.join(scope.emptied)}." if scope.emptied else ""
    outside = counted(len(scope.source_files) + len(scope.copies), "source file or exported folder")
    versions = ", ".join(scope.versions) or "no version"
    return f"{counted(len(scope.route_ids), 'route')}, in {versions}.{emptied} Outside the home, for you: {outside}."
