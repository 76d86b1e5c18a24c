"""The tables as LaTeX: a file of floats for each, and one document that holds them all with the figures."""

import unicodedata
from collections.abc import Iterator, Sequence

from baton_assets.report.blocks import Cell, Section, Table
from baton_models.metrics.presentation import latex_table, latex_text

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=15mm,bottom=22mm]{geometry}
\usepackage{booktabs,float,graphicx}
\usepackage[labelformat=empty,font=small]{caption}
\setlength{\tabcolsep}{4pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\floatplacement{table}{H}
\raggedbottom
\begin{document}"""
_MOST_ROWS = 20
"""Of one float, so that it fits on a page with an interval under each value."""


def table_file(section: Section) -> str:
    return f"table-{section.title.removeprefix('Table ')}.tex"


def floats(section: Section) -> str:
    """For the booktabs package. Each caption stands alone: it names the version, and holds the notes."""
    pieces: list[str] = []
    for part in section.parts:
        tables = [block for block in part.blocks if isinstance(block, Table)]
        for table in tables:
            title = ": ".join(filter(None, (section.title, part.title, table.title)))
            pieces += _floats(table, f"{title} ({table.caption}). {part.text} {table.note}")
        if part.caution:
            pieces.append(_paragraph(f"{section.title}: {part.title}. {part.caution}"))
    return "\n".join(pieces) + "\n"


def document(title: str, opening: Sequence[str], sections: Sequence[Section], figures: dict[str, list[str]]) -> str:
    """`figures` names the PDF files that go with each section."""
    lines = [_PREAMBLE, rf"\section*{{{latex_text(_ascii(title))}}}", *map(_paragraph, opening)]
    for section in sections:
        lines.append(rf"\subsection*{{{latex_text(section.title)}}}")
        if shown := "\n".join(rf"\includegraphics[width=0.32\linewidth]{{{file}}}" for file in figures[section.title]):
            lines += [r"\begin{figure}[H]\centering", shown, r"\end{figure}"]
        lines.append(rf"\input{{{table_file(section)}}}")
    return "\n".join([*lines, r"\end{document}"]) + "\n"


def _floats(table: Table, caption: str) -> Iterator[str]:
    letters = table.reasons

    def marked(cell: Cell) -> str:
        return f"{cell.text} ({letters[cell.reason]})" if cell.reason else cell.text

    caption += "".join(f" ({letter}) {reason.rstrip('.')}." for reason, letter in letters.items())
    if table.prose:
        yield _paragraph(caption)
        yield from (_paragraph(": ".join(cell.text for cell in row)) for row in table.rows)
        return
    for start in range(0, len(table.rows), _MOST_ROWS):
        lines = (
            line
            for row in table.rows[start : start + _MOST_ROWS]
            for line in (list(map(marked, row)), [f"({cell.detail})" if cell.detail else "" for cell in row])
        )
        yield latex_table(_ascii(caption), table.header, ([*map(_ascii, line)] for line in lines if any(line)))


def _paragraph(text: str) -> str:
    return latex_text(_ascii(text)) + r"\par"


def _ascii(text: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, and a model's name or an error's message may hold any."""
    spelt = text.replace("–", "--").replace(" · ", ", ").replace("`", "'")
    plain = "".join(mark for mark in unicodedata.normalize("NFKD", spelt) if not unicodedata.combining(mark))
    return "".join(mark if " " <= mark <= "~" or mark.isspace() else "?" for mark in plain)
