"""The questions of a run: a drawn window under one input each."""

from dataclasses import dataclass

import polars as pl

from baton_assets.support.digests import digest
from baton_assets.zero_shot.draw import draw_windows
from baton_assets.zero_shot.frames import JPEG_QUALITY, LONGEST_SIDE
from baton_assets.zero_shot.prompts import Shot, signal_texts, template
from baton_assets.zero_shot.request import INPUTS, Request
from baton_models import Benchmark
from baton_models.support.errors import BatonError


@dataclass(frozen=True)
class Question:
    route_id: str
    parts: list[str | Shot]

    @property
    def key(self) -> str:
        """A version pins its routes' video, so an answer is found again without decoding a frame."""
        return digest(self.route_id, self.parts, LONGEST_SIDE, JPEG_QUALITY)

    @property
    def shots(self) -> list[Shot]:
        return [part for part in self.parts if isinstance(part, Shot)]


@dataclass(frozen=True)
class Row:
    """One line of the results."""

    task: str
    inputs: str
    windows: pl.DataFrame
    questions: list[Question]
    """One for each window."""


def plan_rows(bench: Benchmark, request: Request) -> list[Row]:
    rows, length_s = [], bench.info.recipe.windows.length_s
    for task in dict.fromkeys(request.tasks):
        windows = draw_windows(bench, task)[: request.limit]
        texts = signal_texts(bench, windows) if len(windows) and "full" in request.inputs else [""] * len(windows)
        for inputs in request.inputs:
            questions = [
                Question(window["route_id"], template(window, inputs, text, length_s))
                for window, text in zip(windows.iter_rows(named=True), texts, strict=True)
            ]
            rows.append(Row(task, inputs, windows, questions))
    if not any(_has_video(bench, row) for row in rows):
        raise BatonError(f"{bench.info.name} has no window to draw with the video that these tasks and inputs need")
    return rows


def _has_video(bench: Benchmark, row: Row) -> bool:
    filmed = bench.routes.filter(*(f"has_{camera}_video" for camera in INPUTS[row.inputs]))
    return not row.windows.join(filmed, on="route_id", how="semi").is_empty()
