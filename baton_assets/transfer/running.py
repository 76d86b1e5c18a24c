"""The transfer study on a home's version, in step with withdrawals."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from baton_assets.home.folder import Home
from baton_assets.home.guard import watched
from baton_assets.home.routes import all_routes
from baton_models import Benchmark
from baton_models.support.errors import UsageError
from baton_models.support.extras import needs_extra
from baton_models.support.files import write_text
from baton_models.transfer.aide import Corpus, read_corpus
from baton_models.transfer.plan import QUICK, Plan, Size, Thresholds
from baton_models.transfer.rows import build_rows
from baton_models.transfer.tracks import pose_feature, read_tracks

if TYPE_CHECKING:
    from baton_models.transfer.outputs import Outputs
    from baton_models.transfer.study import Study


@dataclass(frozen=True)
class Request:
    corpus: Path | None = None
    quick: bool = False


@dataclass(frozen=True)
class Result:
    outputs: "Outputs"
    report: str
    faults: list[str]
    """They name files, so they are for the terminal alone."""


def run_transfer(home: Home, version: str, request: Request) -> Result:
    with open_study(home, version, request) as study:
        study.run()
        return result_of(study)


def result_of(study: "Study") -> Result:
    return Result(study.outputs, (study.outputs.path / "report.md").read_text(encoding="utf-8"), study.corpus.faults)


@contextmanager
def open_study(home: Home, version: str, request: Request) -> Iterator["Study"]:
    """Read the study's inputs. Take its steps inside."""
    with home.lock(f"transfer-{version}"), watched(home, version) as guard:
        bench = Benchmark(home.versions / version)
        if request.corpus is None and not bench.info.simulated:
            raise UsageError("the study needs a second corpus in AIDE's layout: name it with --corpus or BATON_CORPUS")
        with needs_extra("neural"):
            from baton_models.transfer.outputs import pose_record
            from baton_models.transfer.study import Study
        pose = pose_feature(bench)
        record = pose_record(bench.folder, pose)
        corpus = read_corpus(request.corpus) if request.corpus else _simulated_corpus()
        if corpus.simulated and not bench.info.simulated:
            raise UsageError(f"{request.corpus} is simulated, and the drives of {version} are real")
        rows = build_rows(read_tracks(bench, pose, device_routes(home)), Thresholds())
        plan = Plan(
            version=version,
            revision=bench.info.revision,
            pose=pose,
            rows_sha256=rows.sha256(),
            corpus_sha256=corpus.sha256(),
            simulated_drives=bench.info.simulated,
            simulated_corpus=corpus.simulated,
            size=QUICK if request.quick else Size(),
        )
        study = Study(bench.folder.runs / "transfer", plan, rows, corpus, guard)
        with guard():
            write_text(study.outputs.path / "pose.json", record)
        yield study


def device_routes(home: Home) -> dict[str, list[str]]:
    """Each device's routes, oldest first, all by pseudonym."""
    found = defaultdict(list)
    for route in sorted(all_routes(home), key=lambda route: (route.sort_key, route.route_id)):
        found[route.device_id or route.route_id].append(route.route_id)
    return found


def _simulated_corpus() -> Corpus:
    from baton_assets.recordings.simulator.aide import simulate_clips, write_corpus

    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Path(folder), list(simulate_clips()))
        return read_corpus(Path(folder))
