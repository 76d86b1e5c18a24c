"""The report's section on what `baton transfer` has found."""

from typing import TYPE_CHECKING

from baton_assets.report.blocks import Cell, Part, Section, Table
from baton_models.store.folder import VersionFolder
from baton_models.training.naming import version_caption
from baton_models.transfer.plan import SCHEME, SIGNALS

if TYPE_CHECKING:
    from baton_models.transfer.outputs import Outputs

_MET = {True: Cell("met", status="passed"), False: Cell("not met", status="failed"), None: Cell("–")}


def transfer_sections(folder: VersionFolder) -> list[Section]:
    if not (folder.runs / "transfer").exists():
        return []
    # It loads scikit-learn, which takes longer than the rest of a report.
    from baton_models.transfer.outputs import stored_studies

    parts = [_part(folder, study) for study in stored_studies(folder.path)]
    text = "Does pretraining on another cabin corpus help to predict what the driver does next?"
    return [Section("Transfer study", text, parts)] if parts else []


def _part(folder: VersionFolder, study: "Outputs") -> Part:
    plan = study.plan
    marks = [mark for mark, holds in (("simulated corpus", plan.simulated_corpus), ("quick", plan.quick)) if holds]
    caption = " · ".join(
        [version_caption(folder.info()), f"{SCHEME} test", f"inputs {plan.pose} and {SIGNALS}", *marks]
    )
    conditions = [
        [Cell(condition), Cell(rule), Cell(found), _MET[met]]
        for condition, rule, found, met in study.conditions.select("condition", "rule", "found", "met").rows()
    ]
    cells = [
        [
            Cell(f"{cell['mode']} {cell['event']}"),
            *(_number(cell[name], form) for name, form in (("pretrained", ".3f"), ("other", ".3f"), ("gain", "+.3f"))),
            Cell(cell["call"] if cell["judged"] else "no interval"),
        ]
        for cell in study.cells.filter(rival="scratch", metric="pr_auc").iter_rows(named=True)
    ]
    note = f"Means over seeds. Intervals and the rest are in the version's runs/transfer/{study.path.name}/report.md."
    header = ("cell", "pretrained", "scratch", "gain", "call")
    return Part(
        f"Verdict: {study.verdict}" + (" (quick)" if plan.quick else ""),
        f"By the published rule alone: {study.published_verdict}.",
        f"Identity checks flag the pretrained model: {'; '.join(study.flags)}." if study.flags else "",
        [
            Table(
                "Conditions", caption, ("condition", "rule", "found", "outcome"), conditions, wide=True, stacked=True
            ),
            Table("PR-AUC against training from scratch", caption, header, cells, note, wide=True, stacked=True),
        ],
    )


def _number(value: float | None, form: str) -> Cell:
    return Cell("–", reason="the cell has too few events") if value is None else Cell(f"{value:{form}}")
