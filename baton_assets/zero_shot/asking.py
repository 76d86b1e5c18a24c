"""Putting the questions that have no answer yet to a model, route by route."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from baton_assets.corpus.cameras import camera_segments, frozen_routes
from baton_assets.corpus.decoded_route import DecodedRoute
from baton_assets.home.folder import Home
from baton_assets.support.pool import cores
from baton_assets.support.prefetch import ordered_map
from baton_assets.zero_shot.answers import Message, Model, NoAnswer
from baton_assets.zero_shot.frames import frames_at
from baton_assets.zero_shot.prompts import Shot
from baton_assets.zero_shot.questions import Question
from baton_models.store.folder import VersionFolder
from baton_models.support.errors import BatonError
from baton_models.support.files import Guard, write_text

MAX_FAILURES_IN_A_ROW = 5


@dataclass
class Outcome:
    asked: int = 0
    no_frames: set[str] = field(default_factory=set)
    """The keys of the questions for which the route has no frames."""
    faults: list[str] = field(default_factory=list)
    """They name files and quote servers, so they are for the terminal alone."""


def answer_file(folder: Path, question: Question) -> Path:
    return folder / "answers" / f"{question.key}.json"


def without_frames(folder: Path) -> set[str]:
    """The keys of the questions that had no frames when they were last due."""
    file = folder / "no_frames.txt"
    return set(file.read_text().split()) if file.exists() else set()


def ask_missing(
    home: Home, version: str, questions: Sequence[Question], model: Model, folder: Path, guard: Guard
) -> Outcome:
    """Each answer is stored as it comes, so nothing is lost however the run ends."""
    outcome, failures = Outcome(), list[NoAnswer]()
    due = [question for question in questions if not answer_file(folder, question).exists()]

    def ask(item: tuple[Question, Message | None]) -> bool:
        question, message = item
        if message is None or len(failures) >= MAX_FAILURES_IN_A_ROW:
            return False
        # Frames that were decoded before a withdrawal must not be sent after it.
        with guard():
            pass
        try:
            answer = model.ask(message)
        except NoAnswer as error:
            failures.append(error)
            outcome.faults.append(str(error))
            return False
        failures.clear()
        with guard():
            write_text(answer_file(folder, question), answer.model_dump_json())
        return True

    messages = _messages(home, version, due, outcome)
    # Threads finish what they were given, so a slow local model would take minutes to heed Ctrl-C in one.
    results = ordered_map(ask, messages, model.at_once) if model.at_once > 1 else (ask(item) for item in messages)
    with closing(results):
        for answered in tqdm(results, "Asking", len(due), leave=False, unit="question", disable=None):
            outcome.asked += answered
            if len(failures) >= MAX_FAILURES_IN_A_ROW:
                outcome.faults.append(f"stopped after {MAX_FAILURES_IN_A_ROW} questions in a row went unanswered")
                break
    with guard():
        others = without_frames(folder) - {question.key for question in due}
        write_text(folder / "no_frames.txt", "\n".join(sorted(others | outcome.no_frames)))
    return outcome


def _messages(
    home: Home, version: str, questions: Sequence[Question], outcome: Outcome
) -> Iterator[tuple[Question, Message | None]]:
    by_route = defaultdict(list)
    for question in questions:
        by_route[question.route_id].append(question)
    routes = frozen_routes(VersionFolder(home.versions / version))

    def decode(route_id: str) -> dict[Shot, bytes] | None:
        try:
            return _frames(routes[route_id], by_route[route_id]) if route_id in routes else {}
        except BatonError as error:
            outcome.faults.append(f"{route_id}: {error}")
            return None

    for own, frames in zip(by_route.values(), ordered_map(decode, by_route, min(cores(), 8)), strict=True):
        for question in own:
            if frames is not None and frames.keys() >= set(question.shots):
                yield question, [frames[part] if isinstance(part, Shot) else part for part in question.parts]
            else:
                if frames is not None:
                    outcome.no_frames.add(question.key)
                yield question, None


def _frames(route: DecodedRoute, questions: Sequence[Question]) -> dict[Shot, bytes]:
    filmed = {video.camera for video in route.facts.decoded.videos}
    possible = [question for question in questions if all(shot.camera in filmed for shot in question.shots)]
    shots, frames = {shot for question in possible for shot in question.shots}, dict[Shot, bytes]()
    for camera in {shot.camera for shot in shots}:
        instants_s = {shot.time_s for shot in shots if shot.camera == camera}
        found = frames_at(camera_segments(route, camera), instants_s)
        frames |= {Shot(camera, time_s): frame for time_s, frame in found.items()}
    return frames
