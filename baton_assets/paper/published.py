"""The authors' own figures for `benchmark_v2`, and the known reasons why Baton's can differ.

They are from the paper (arXiv 2604.07263) and the repository OpenLKA/BATON, whose data are under CC BY-NC 4.0.
"""

from dataclasses import replace
from decimal import Decimal

from baton_assets.paper.sheets import CONTINUOUS, Entry, Sheet
from baton_models.store.folder import VersionInfo

SOURCE = "The published figures are from arXiv 2604.07263 and the repository OpenLKA/BATON (CC BY-NC 4.0)."

Key = tuple[str, str, str, str]
"""A figure's table, row, column and metric."""


def _block(table: str, columns: str, metrics: str, rows: dict[str, str]) -> dict[Key, Decimal]:
    """A row's text has a word for each column, which holds a figure for each metric. A dash stands for none."""
    return {
        (table, row, column, metric): Decimal(figure)
        for row, words in rows.items()
        for column, word in zip(columns.split("|"), words.split(), strict=True)
        for metric, figure in zip(metrics.split("/"), word.split("/"), strict=False)
        if figure != "-"
    }


_MAIN = {
    "base_rate": ".148 .120 .035",
    "gru": ".202/.072 .280/.119 -",
    "tcn": ".190/.058 .332/.167 -",
    "transformer": ".242/.103 .316/.135 -",
    "rg_hbt_q": ".254/.111 .398/.230 .058/.026",
    "di_rg_hbt_q": ".219/.116 .366/.215 -",
    "xgboost": ".236/.103 .479/.380 .056/.026",
    "baton_wm": ".335/.171 .514/.413 .070/.040",
}
_TOTALS = {
    "routes": "565",
    "contributors": "150",
    "car models": "99",
    "handovers": "1800",
    "takeovers": "1793",
    "labelled seconds": "583296",
    "action windows": "1161794",
    "handover windows, 1 s": "38383",
    "handover windows, 3 s": "65223",
    "handover windows, 5 s": "76366",
    "takeover windows, 1 s": "48293",
    "takeover windows, 3 s": "91255",
    "takeover windows, 5 s": "108534",
}
_SPLITS = {
    "cross_driver, routes": "405 84 76",
    "random, routes": "395 84 86",
    "within_driver, routes": "405 68 92",
    "cross_driver, handovers": "- - 220",
    "cross_driver, takeovers": "- - 219",
}
_TOP_SHARES = {
    "hours of the top 5 contributors": ".313",
    "hours of the top 20 contributors": ".601",
    "hours of the top 5 car models": ".408",
}
_HOURS = {"the median contributor's hours": ".41", "the largest contributor's hours": "22.7"}
_MINUTES = {"the median route's minutes": "7", "the longest route's minutes": "344"}
_PEOPLE = {
    "contributors with under 30 minutes": "80",
    "contributors with several car models": "4",
    "car models with several contributors": "28",
}
_NO_DMS = {"xgboost, no_dms": ".246 .441", "trees on video": ".241 .307", "trees on no_dms and video": ".264 .440"}
_BLOCKS = {"statistics": ".236 .479", "statistics + latent_wm on ViT-g": ".335 -", "statistics + pose": "- .514"}
_FORECAST = {"openpilot": ".293/.101/30", "xgboost": ".771/.732"}
_FEATURE_SETS = {
    "base_rate": ".039 -",
    "statistics": ".075/.036/160 -/-/92",
    "statistics + pose": ".102/.058 -",
    "detection, from statistics": ".522/.365 -/-/217",
}

FIGURES: dict[Key, Decimal] = {
    **_block("main", "handover|takeover|anticipation", "auprc/event_auprc", _MAIN),
    **_block("census", "all", "hours", {"hours": "162.1"}),
    **_block("census", "all", "count", _TOTALS),
    **_block("census", "train|val|test", "count", _SPLITS),
    **_block("Table 7", "all", "share", _TOP_SHARES),
    **_block("Table 7", "all", "hours", _HOURS),
    **_block("Table 7", "all", "minutes", _MINUTES),
    **_block("Table 7", "all", "count", _PEOPLE),
    **_block("Table 8", "share of events", "share", {"openpilot_steering": ".96"}),
    **_block("Table 12", "all", "share", {"least": ".0025", "most": ".075"}),
    **_block("Table 15", "handover|takeover", "auprc", _NO_DMS),
    **_block("Table 18", "handover|takeover", "auprc", _BLOCKS),
    **_block("Table 21", "val|test", "auprc/event_auprc/events", _FEATURE_SETS),
    **_block("Table 22", "action", "macro_f1", {"gru, rule_free": ".577", "gru, road video alone": ".592"}),
    **_block("Table 23", "all", "share", {"no label": ".306", "two labels or more": ".312"}),
    **_block("openpilot", "takeover", "auprc/event_auprc/events", _FORECAST),
    **_block("subtypes", "takeover", "event_auprc", {"xgboost, lateral": ".72", "xgboost, both": ".05"}),
}

_NOTES = {
    "main": "Their baton_wm reads V-JEPA2 ViT-g for handovers; Table 18 has that row.",
    "Table 12": "They measured it on 40 routes.",
    "Table 15": "Their trees read all 1,024 dimensions of each camera, and Baton's read 32 principal components.",
    "Table 22": "The source of the published figures does not name the model. Baton takes it to be the GRU.",
    "subtypes": "The source of the published figures does not name the model. Baton takes it to be XGBoost.",
}
_REASONS = {
    "Signals": "They interpolate, which reads up to one row ahead. Baton takes the last row at or before each instant.",
    "Missing values": "They fill them with zero. Baton leaves them null.",
    "Windows": "They keep windows that span a gap or reach past the end of a bundle. Baton leaves those out.",
    "Routes": "They list one drive twice, and Baton keeps the longer bundle. The census shows what else is missing.",
    "Cars": "They count some cars under two names, and Unknown as one more. Baton joins the names.",
    "Trees": "Theirs run on a GPU, and the protocol searches the grid for each seed. Baton searches it once for all.",
    "Networks": "Baton's are built from the paper's descriptions, and are not their code.",
    "Video": "They read V-JEPA2 features. Each table names the encoder that Baton's rows read.",
    "Pose": "They use YOLO. Baton's default is BlazePose, and its 96 pose channels are its own.",
    "Chance": "Our interval shows the luck of which drivers are in test. It leaves out the luck of their seeds.",
}


def why_withheld(info: VersionInfo) -> str | None:
    """Why the published figures may not stand beside this version's, or None if they may."""
    if info.simulated:
        return "the drives are simulated, so no published figure applies"
    if info.known_as != "benchmark_v2":
        return "the version is not the authors' benchmark_v2, so no published figure applies"
    return None


def why_unpublished(entry: Entry) -> str:
    """For an entry without a published figure, on the authors' own version."""
    if entry.column.endswith(CONTINUOUS):
        return "the paper has no score on continuous windows"
    return "no published figure is known"


def with_published(sheet: Sheet, info: VersionInfo) -> Sheet:
    if why_withheld(info):
        return sheet
    entries = [
        replace(one, published=FIGURES.get((sheet.table, one.row, one.column, one.metric))) for one in sheet.entries
    ]
    note = _NOTES.get(sheet.table) if any(one.published is not None for one in entries) else None
    return replace(sheet, entries=entries, notes=[*filter(None, [note]), *sheet.notes])


def reasons(info: VersionInfo, quick: bool) -> dict[str, str]:
    """What is known to set Baton's figures apart from theirs, the weightiest first."""
    own = {
        "Quick": quick and "These are small models with one seed. Train the full ones before you compare.",
        "Recipe": info.recipe.own_choices and f"The version has its own {', '.join(info.recipe.own_choices)}.",
        "Withdrawals": info.revision > 1 and "Some of their routes have been withdrawn from this version.",
    }
    return {name: reason for name, reason in own.items() if isinstance(reason, str)} | _REASONS
