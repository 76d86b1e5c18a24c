"""From a version's stored results to the paper's page, CSV file, LaTeX and figures. Nothing is trained here."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import polars as pl

from baton_assets.home.guard import guard_of
from baton_assets.pages.plotting import styled
from baton_assets.pages.templates import templates
from baton_assets.paper import counts, figures, latex, layout, other_commands, published
from baton_assets.paper.monitoring import monitoring
from baton_assets.paper.scores import HEADLINE, Results, read_results, score_sheets
from baton_assets.paper.sheets import Entry, Sheet
from baton_assets.release.outputs import note_copy
from baton_assets.report import plots
from baton_assets.report.blocks import Cell, Part, Plot, Section, Table
from baton_assets.support.spreadsheets import inert
from baton_models.loader.benchmark import Benchmark
from baton_models.store.folder import VersionFolder, VersionInfo
from baton_models.support.errors import BatonError
from baton_models.support.files import atomic
from baton_models.training.naming import version_caption, version_notes

PAGE = "paper.html"
_CSV = {
    **dict.fromkeys(("table", "row", "column", "metric"), pl.String),
    **dict.fromkeys(("value", "low", "high", "published"), pl.Float64),
    "why": pl.String,
}
_WINDOWS = (
    "Scores are on the test part of cross_driver, 3 s ahead, unless a table says otherwise. They are on sampled "
    "windows, as in the paper. Beside them are those on continuous windows, which cover all of the driving."
)


@dataclass(frozen=True)
class Written:
    folder: Path
    verdict: str
    """In a sentence: how the scores compare with the published ones, or why those are not shown."""


def paper_folder(folder: VersionFolder, quick: bool) -> Path:
    """Among the version's runs, so that a withdrawal erases it."""
    return folder.runs / ("paper-quick" if quick else "paper")


def write_paper(folder: VersionFolder, quick: bool, out: Path | None = None) -> Written:
    """Write the files to the version's own place, and copy them to `out`. What no study has scored yet stays empty."""
    guard = guard_of(folder)
    try:
        files, verdict = _render(folder, quick)
    except OSError:
        # A withdrawal can take a file from under the reader. Then that is the cause to report.
        with guard():
            raise
    with guard():
        _store(paper_folder(folder, quick), files)
    if out:
        copy_paper(folder, quick, out)
    return Written(paper_folder(folder, quick), verdict)


def copy_paper(folder: VersionFolder, quick: bool, out: Path) -> None:
    """The home lists the copy, for a withdrawal's receipt."""
    with guard_of(folder)():
        if not (own := paper_folder(folder, quick)).is_dir():
            raise BatonError(f"a withdrawal has erased the tables of {folder.path.name} meanwhile: run it again")
        note_copy(folder, out, "paper", folder.routes()["route_id"])
        _store(out, {file.name: file.read_bytes() for file in own.glob("[!.]*")})


def paper_sheets(results: Results) -> list[Sheet]:
    """The headline and the census, then the paper's tables by their numbers, then those without one."""
    folder, bench = results.folder, Benchmark(results.folder.path)
    if bench.routes.is_empty():
        raise BatonError(f"{bench.info.name} has no route left, so there is nothing to tabulate")
    sheets = [
        *counts.census(bench),
        counts.contributors(bench),
        monitoring(bench),
        counts.stacks(bench),
        *counts.action_rules(bench),
        other_commands.zero_shot(folder),
        *score_sheets(results),
        *counts.co_occurrence(bench),
        other_commands.latent_probes(folder),
    ]
    return [published.with_published(sheet, bench.info) for sheet in sorted(sheets, key=_place)]


def _place(sheet: Sheet) -> float:
    number = sheet.table.removeprefix("Table ")
    return int(number) if number.isdigit() else {HEADLINE: -1, "census": 0}.get(sheet.table, float("inf"))


def _store(place: Path, files: dict[str, bytes]) -> None:
    """Other files stay, since the folder may be the user's own."""
    for name in set(figures.FILES) - set(files):
        (place / name).unlink(missing_ok=True)
    for name, content in files.items():
        with atomic(place / name) as scratch:
            scratch.write_bytes(content)


def _render(folder: VersionFolder, quick: bool) -> tuple[dict[str, bytes], str]:
    info, results = folder.info(), read_results(folder, quick)
    sheets, caption = paper_sheets(results), version_caption(info)
    with styled():
        drawn = list(figures.drawings(results, sheets[0], caption))
        pdfs = {one.file: plots.pdf(one.figure) for one in drawn}
        sections = _sections(sheets, drawn, caption, quick)
    opening = [verdict := _verdict(sheets, info), _WINDOWS]
    if not published.why_withheld(info):
        opening.append(published.SOURCE)
        sections.insert(2, _reasons(info, quick))
    page = templates(__package__, plots.__package__).get_template(PAGE)
    of_section = {section.title: [one.file for one in drawn if one.table == section.title] for section in sections}
    title = f"The paper's tables on {caption}{', quick' * quick}"
    texts = {
        PAGE: page.render(info=info, quick=quick, opening=opening, sections=sections),
        "paper.csv": _csv(sheets, info, quick),
        "paper.tex": latex.document(title, [*version_notes(info), *opening], sections, of_section),
        **{latex.table_file(section): latex.floats(section) for section in sections},
    }
    return {name: text.encode() for name, text in texts.items()} | pdfs, verdict


def _sections(sheets: Sequence[Sheet], drawn: Sequence[figures.Drawing], caption: str, quick: bool) -> list[Section]:
    parts: dict[str, list[Part]] = {}
    for sheet in sheets:
        own, notes = parts.setdefault(sheet.table, []), " ".join(sheet.notes)
        tables = list(layout.tables(sheet, caption + " · quick" * (quick and sheet.trained)))
        if why := layout.why_blank(sheet):
            own.append(Part(sheet.title, caution=why))
        elif tables[0].title != sheet.title:
            own.append(Part(sheet.title, notes, blocks=tables))
        else:
            # Tables that carry their own titles share a part, so that they can stand side by side.
            before = own.pop().blocks if own and not own[-1].title else ()
            own.append(Part(blocks=[*before, *(replace(table, note=notes) for table in tables)]))
    for table, own in parts.items():
        if shown := [Plot(one.title, plots.svg(one.figure)) for one in drawn if one.table == table]:
            own.insert(0 if table == HEADLINE else len(own), Part(blocks=shown))
    return [Section(table, "", own) for table, own in parts.items()]


def _reasons(info: VersionInfo, quick: bool) -> Section:
    rows = [[Cell(name), Cell(reason)] for name, reason in published.reasons(info, quick).items()]
    title = "Known reasons why a figure can differ from the published one"
    table = Table(title, version_caption(info), ("", ""), rows, wide=True, prose=True)
    return Section("differences", "", [Part(blocks=[table])])


def _verdict(sheets: Sequence[Sheet], info: VersionInfo) -> str:
    if why := published.why_withheld(info):
        return f"{why[0].upper()}{why[1:]}."
    theirs = [one for sheet in sheets for one in sheet.entries if one.published is not None]
    scores = [one for sheet in sheets if sheet.trained for one in sheet.entries if one.metric != "events"]
    judged = [one.agrees for one in scores if one.agrees is not None]
    counted = [one.agrees for sheet in sheets if sheet.table == "census" for one in sheet.entries if one.published]
    return (
        f"Of {len(judged)} published scores that can be compared, {judged.count(True)} lie within our 95% interval. "
        f"Of {len(counted)} published counts in the census, {counted.count(True)} are the same as ours. "
        f"{sum(one.agrees is None for one in theirs)} published figures can't be compared; their tables say why."
    )


def _csv(sheets: Sequence[Sheet], info: VersionInfo, quick: bool) -> str:
    """Its last rows say what the values are of, since the file has no caption."""
    marks = {"revision": info.revision, "simulated": info.simulated, "quick": quick}
    about = Sheet("about", "", [Entry(info.name, name, "mark", int(value)) for name, value in marks.items()])
    withheld, rows = published.why_withheld(info), []
    for sheet in (*sheets, about):
        for one in sheet.entries:
            unpublished = None if one.published is not None else withheld or published.why_unpublished(one)
            why = "; ".join(filter(None, (one.why, unpublished))) or None
            theirs = None if one.published is None else float(one.published)
            rows.append([*map(inert, (sheet.table, *astuple(one)[:6], theirs, why))])
    return pl.DataFrame(rows, _CSV, orient="row").write_csv()
