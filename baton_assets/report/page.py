"""Putting the report together."""

from collections.abc import Sequence
from pathlib import Path

from baton_assets.home.guard import guard_of
from baton_assets.pages.plotting import styled
from baton_assets.pages.templates import templates
from baton_assets.release.outputs import note_copy
from baton_assets.report.blocks import hours_text
from baton_assets.report.contents import audit_section, composition_section, labels_section
from baton_assets.report.results import result_sections
from baton_assets.report.transfer import transfer_sections
from baton_assets.report.zero_shot import zero_shot_sections
from baton_assets.versions.composition import composition
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import UsageError
from baton_models.support.files import write_text
from baton_models.training.run_folder import RunFolder, current_specs

WIDTHS = (0.2, 0.1, 0.05)


def report_page(folder: VersionFolder, widths: Sequence[float] = ()) -> str:
    """`widths` are the interval widths for which the page says how many more hours are needed."""
    if odd := [width for width in widths if not 0.001 <= width <= 1]:
        raise UsageError(f"an interval's width lies between 0.001 and 1, and {odd[0]:g} does not")
    info, made_of = folder.info(), composition(folder)
    with styled():
        answers, results = result_sections(folder, made_of, sorted(set(widths or WIDTHS), reverse=True))
        results += [*zero_shot_sections(folder), *transfer_sections(folder)]
        sections = [*results, composition_section(folder, made_of), labels_section(folder), audit_section(folder)]
    totals = {
        "hours": hours_text(made_of.hours),
        "routes": f"{made_of.routes:,}",
        "contributors": f"{made_of.contributors:,}",
        "assisted": f"{made_of.assisted_hours / made_of.hours:.0%}" if made_of.hours else "–",
        "handovers": f"{made_of.handovers:,}",
        "takeovers": f"{made_of.takeovers:,}",
    }
    runs = [RunFolder(folder.path, spec) for spec in current_specs(folder.path)]
    marks = {"quick": any(run.spec.quick for run in runs), "older_code": any(run.code_changed() for run in runs)}
    return (
        templates(__package__)
        .get_template("page.html")
        .render(info=info, totals=totals, answers=answers, sections=sections, **marks)
    )


def report_file(folder: VersionFolder) -> Path:
    return folder.runs / "report" / "report.html"


def write_report(folder: VersionFolder, widths: Sequence[float] = (), out: Path | None = None) -> Path:
    """To the version's own place, or to `out` alone. The home lists such a copy, for a withdrawal's receipt."""
    guard = guard_of(folder)
    try:
        page = report_page(folder, widths)
    except OSError:
        # A withdrawal can take a file from under the reader. Then that is the cause to report.
        with guard():
            raise
    with guard():
        if out:
            note_copy(folder, out, "report", folder.routes()["route_id"])
        write_text(out or report_file(folder), page)
    return out or report_file(folder)
