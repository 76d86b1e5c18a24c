"""The Python column: the documented API, or else the plain functions under an asset or a command.

Each runs in a fresh process, imports only what it needs, and returns what a user would look at.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton_assets.home.folder import Home
    from baton_models import Benchmark, RunSpec

V1 = Path("home/versions/v1")
QUERY = "SELECT kind, count(*) FROM events GROUP BY 1"
RUNS = [{"model": model, "task": "takeover", "quick": True} for model in ("lr", "xgboost")]
FOLDED_RUNS = [run | {"folds": 3} for run in RUNS]
STUDY = "stream_removal"


def _home() -> "Home":
    from baton_assets.home.folder import Home

    return Home.open(Path("home").resolve())


def _bench() -> "Benchmark":
    from baton_models import Benchmark

    return Benchmark(V1.resolve())


def _specs(asked: list[dict]) -> "list[RunSpec]":
    from baton_models import RunSpec

    return [RunSpec.model_validate(run) for run in asked]


def simulate(seed: int, routes: int, hours: float, drivers: int) -> None:
    from dataclasses import replace

    from baton_assets.recordings.simulator import DEMO, write_fleet

    write_fleet(replace(DEMO.resized(routes), seed=seed, hours=hours, drivers=drivers), Path("fleet"))


def consent() -> str:
    from baton_assets.home.consent import record
    from baton_assets.home.consent_sheet import read_consents

    sheet = read_consents(Path("consents.csv"))
    return f"Recorded {record(_home(), sheet.consents).consents}"


def ingest() -> str:
    from baton_assets.corpus.inbox import take_in
    from baton_assets.corpus.staleness import outstanding

    take_in(_home())
    if due := outstanding(_home(), retry_failed=False):
        from baton_assets.corpus.refresh import note_done, refresh

        note_done(_home(), [outcome for batch in refresh(_home(), sorted(due)) for outcome in batch])
    return f"{len(due)} decoded now"


def freeze(version: str = "v1") -> None:
    from baton_assets.features.attaching import attach
    from baton_assets.versions.building import Stage, build
    from baton_assets.versions.planning import plan_version

    plan_version(_home(), version)
    build(_home(), version, Stage.PUBLISH)
    attach(_home(), version)


def next_version() -> None:
    ingest()
    freeze("v2")


def erratum(route: str) -> None:
    from baton_assets.versions import errata

    (patch,) = errata.plan_erratum(_home(), "v1", errata.Erratum(route, "roundabout", action=("Turning", 10, 20)))
    freeze(patch)
    ingest()


def withdraw(device: str) -> None:
    from baton_assets.home.withdrawals import begin_withdrawal
    from baton_assets.withdrawal.finishing import finish_withdrawals
    from baton_assets.withdrawal.naming import find_named
    from baton_assets.withdrawal.scope import find_scope

    named = find_named(_home(), device, None)
    assert named
    scope = find_scope(_home(), named)
    begin_withdrawal(_home(), scope.devices, scope.route_ids, scope.drives)
    finish_withdrawals(_home())


def rebuild() -> None:
    from baton_assets.training.running import score_version, train_version

    train_version(_home(), "v1", None)
    score_version(_home(), "v1")


def sql() -> object:
    from baton_assets.views.queries import query

    with query(_home(), QUERY) as result:
        return result.fetchall()


def sensitivity() -> object:
    from baton_assets.versions.sensitivity import action_sensitivity

    return action_sensitivity(_bench().folder).rows()


def features() -> None:
    from baton_assets.corpus.feature_store import wanted_decodings
    from baton_assets.features.attaching import attach
    from baton_assets.features.corpus import extract_features
    from baton_assets.features.settings import KINDS, Settings

    for kind in KINDS:
        extract_features(_home(), list(wanted_decodings(_home())), Settings(encoder="tiny/encoder"), kind)
    attach(_home(), "v1")


def import_pose() -> None:
    from baton_assets.features.attaching import attach
    from baton_assets.features.importing import find_files, import_files, imported_name

    import_files(_home(), find_files(Path("home/inbox"), "pose"), imported_name("pose", None, 10), 0.0, 10)
    attach(_home(), "v1")


def coverage() -> object:
    from baton_assets.features.coverage import feature_coverage

    return feature_coverage(_home(), "v1").rows()


def blur() -> None:
    from baton_assets.video.blur import blur_video
    from baton_assets.video.detector import load_detector

    with Path("road.ts").open("rb") as file:
        blur_video(file, Path("blurred.mp4"), "road", load_detector(), sheet=Path("blurred.sheet.png"))


def load() -> str:
    from torch.utils.data import DataLoader

    bench = _bench()
    windows = bench.windows("takeover", part=None, sampling="continuous")
    return f"{sum(len(labels) for _, labels in DataLoader(bench.dataset(windows), 256, shuffle=True))} windows"


def train(asked: list[dict] = RUNS) -> object:
    from baton_models import runs

    for spec in _specs(asked):
        runs.train(V1, spec)
    return results(asked)


def folds() -> object:
    return train(FOLDED_RUNS)


def results(asked: list[dict] = RUNS) -> object:
    from baton_models import runs

    return [runs.score(V1, spec).filter(metric="auprc").rows() for spec in _specs(asked)]


def evaluate() -> object:
    import polars as pl

    bench = _bench()
    windows = bench.windows("takeover", part=None, sampling="continuous").join(pl.read_csv("scores.csv"), "window_id")
    return bench.evaluate(windows, windows["score"])


def compare() -> object:
    from baton_models import runs
    from baton_models.metrics import comparison

    return comparison.compare(*(runs.scored_seeds(V1, spec, "sampled") for spec in runs.stored_specs(V1))).rows()


def predict() -> None:
    from baton_assets.prediction import drives

    drives.predict(V1, "new", "xgboost").table.write_csv("risk.csv")


def study() -> None:
    from baton_models.studies.running import run_study

    run_study(V1, STUDY, quick=True)


def zero_shot(endpoint: str) -> None:
    from baton_assets.zero_shot.request import Request
    from baton_assets.zero_shot.run import run_zero_shot

    run_zero_shot(_home(), "v1", Request("mock", endpoint=endpoint, allowed=("road", "cabin")))


def zero_shot_locally() -> None:
    from baton_assets.zero_shot.request import Request
    from baton_assets.zero_shot.run import run_zero_shot

    run_zero_shot(_home(), "v1", Request("tiny/vlm", limit=1))


def transfer() -> None:
    from baton_assets.transfer.running import Request, run_transfer

    run_transfer(_home(), "v1", Request(Path("corpus"), quick=True))


def paper() -> None:
    from baton_assets.paper.writing import write_paper

    write_paper(_bench().folder, quick=True)


def report() -> None:
    from baton_assets.report.page import write_report

    write_report(_bench().folder)


def show(route: str) -> None:
    from baton_assets.viewer.places import in_folder
    from baton_assets.viewer.scene import focus_on
    from baton_assets.viewer.showing import write_view

    place = in_folder(_bench().folder, route)
    write_view(place, focus_on(place, route, None, None), ".png", None)


def draw_kit(clips: int) -> None:
    from baton_assets.annotation.kit import build_kit

    build_kit(_bench().folder, clips, seed=42, video=False, boxes=[])


def score_answers() -> object:
    from baton_assets.annotation.agreement import agreement, known_clips, read_answers

    return agreement(read_answers(Path("answers.csv"), known_clips(_bench()), _bench()).judged).rows()


def release() -> None:
    from baton_assets.release import publishing
    from baton_assets.release.request import Request

    publishing.release(_home(), "v1", Request())


def verify() -> str:
    from baton_assets.support import verification

    verdict = verification.verify(Path("release"))
    assert not verdict.faults
    return f"all {verdict.files} files are intact"


def export() -> None:
    from baton_assets.authors import exporting

    exporting.export(_bench().folder, _home(), Path("tables").resolve(), real_names=False, signals=False)


def adopt() -> None:
    from baton_assets.authors.adopting import plan_adoption

    freeze(plan_adoption(_home(), Path("tables").resolve(), "adopted", None).name)
