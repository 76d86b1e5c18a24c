"""Every feature, as data. A new one is one entry here, and its Python call."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.interfaces import calls, inputs
from benchmarks.interfaces.daemon import Job, Tick


@dataclass(frozen=True)
class Feature:
    """Paths are relative to a working directory that holds the home. `Size.words` says what braces may name."""

    after: str | None
    """The feature whose outcome this one starts from. Each interface gets its own copy of that."""
    command: str | None
    """What follows `baton`; several are joined by ` && `."""
    dagster: tuple[Job | Tick, ...] = ()
    python: Callable[..., object] | None = None
    given: Callable[[inputs.Size], None] | None = None
    makes: str | None = None
    """A pattern of files. Each interface must write some that were not there, and as many as the others."""
    prints: str | None = None
    """A regular expression that each interface's output must hold."""
    grows: bool = True
    """False where the large input would give it the same work, so that only the first size is timed."""


_V1 = "home/versions/v1"
_INBOX, _REBUILD = Tick("inbox_schedule"), Tick("rebuild_after_withdrawal")
_DECODED, _SCORED = "home/routes/*/*/vehicle_dynamics.parquet", f"{_V1}/runs/*/metrics.parquet"
_FEATURES, _ANSWERS = f"{_V1}/features/*/*.parquet", f"{_V1}/runs/zero_shot/*/answers/**/*.*"
_TRAIN = "train v1 --model lr --model xgboost --task takeover --quick"
_TRAIN_JOB = Job("train", config={"models": {"runs": calls.RUNS}})
_AUPRC = r"(?is)auprc.*0\.\d"

FEATURES = {
    "simulate": Feature(
        None,
        "simulate fleet --seed {seed} --routes {routes} --hours {hours} --drivers {drivers}",
        python=calls.simulate,
        makes="fleet/**/*.csv",
    ),
    "consent": Feature(
        None, "consent import consents.csv", (), calls.consent, inputs.consents, prints="Recorded [1-9]"
    ),
    "consent-add": Feature("consent", "consent add 0123456789abcdef --basis form", prints="for 1 device"),
    "consent-show": Feature("ingest", "consent show {device} --out theirs", makes="theirs/README.txt"),
    "consent-untie": Feature(
        "consent",
        "consent add 0123456789abcdef --basis form --contributor Ada && consent untie 0123456789abcdef",
        prints="a contributor of its own",
    ),
    "consent-list": Feature("ingest", "consent list", prints="simulated"),
    "ingest": Feature("consent", "ingest", (_INBOX,), calls.ingest, inputs.bundles, _DECODED),
    "ingest-logs": Feature("consent", "ingest", (_INBOX,), calls.ingest, inputs.raw_logs, _DECODED),
    "ingest-unchanged": Feature("ingest", "ingest", (_INBOX,), calls.ingest, prints=r"\b0 decoded|No route is due"),
    "freeze": Feature("ingest", "freeze v1", (Job("freeze"),), calls.freeze, makes=f"{_V1}/statistics/*"),
    "next-version": Feature(
        "freeze",
        "ingest && freeze v2",
        (_INBOX, Job("freeze", "v2")),
        calls.next_version,
        inputs.one_more_route,
        "home/versions/v2/statistics/*",
    ),
    "erratum": Feature(
        "freeze",
        "erratum v1 --route {route} --action Turning 10 20 --reason roundabout",
        python=calls.erratum,
        makes="home/versions/v1-patch1/actions/*",
    ),
    "withdraw": Feature(
        "freeze",
        "withdraw {device} --yes",
        (Tick("withdrawal_requests"), _REBUILD),
        calls.withdraw,
        inputs.withdrawal_request,
        f"{_V1}/routes.parquet",
    ),
    "rebuild": Feature("train", "rebuild", (_REBUILD, _REBUILD), calls.rebuild, inputs.erased_contributor, _SCORED),
    "status": Feature("train", "status", prints="2 trained runs"),
    "sql": Feature("freeze", f"sql '{calls.QUERY}'", python=calls.sql, prints=r"takeover\W+[1-9]"),
    "audit": Feature("freeze", "audit v1", prints="passed"),
    "diff": Feature("next-version", "diff v1 v2", prints="added"),
    "sensitivity": Feature("freeze", "sensitivity v1", python=calls.sensitivity, prints=r"0\.\d*[1-9]"),
    "features": Feature(
        "freeze",
        "features --encoder tiny/encoder",
        (Job("extract_features", None, {"route_features": {"encoder": "tiny/encoder"}}), Job("attach_features")),
        calls.features,
        inputs.tiny_encoder,
        _FEATURES,
    ),
    "features-import": Feature(
        "freeze",
        "features import home/inbox --feature pose --stamps end --pose-rate 10",
        python=calls.import_pose,
        makes=_FEATURES,
    ),
    "features-coverage": Feature("features-import", "features coverage v1", python=calls.coverage, prints="pose"),
    "blur": Feature(None, "blur road.ts --out blurred.mp4", (), calls.blur, inputs.road_video, "blurred.*"),
    "loader": Feature("freeze", None, python=calls.load, prints=r"[1-9]\d* windows"),
    "train": Feature("freeze", _TRAIN, (_TRAIN_JOB,), calls.train, makes=_SCORED),
    "folds": Feature(
        "freeze",
        f"{_TRAIN} --folds 3",
        (Job("train", config={"models": {"runs": calls.FOLDED_RUNS}}),),
        calls.folds,
        makes=f"{_V1}/runs/*/fold-*/seed-*/fit.json",
    ),
    # Asking for finished runs again is how their results are read.
    "results": Feature("train", _TRAIN, (_TRAIN_JOB,), calls.results, prints=f"{_AUPRC}|Materialized by metrics"),
    "evaluate": Feature(
        "freeze",
        "evaluate v1 scores.csv --task takeover --sampling continuous",
        python=calls.evaluate,
        given=inputs.predictions,
        prints=_AUPRC,
    ),
    "compare": Feature("train", "compare v1 lr xgboost", python=calls.compare, prints=_AUPRC),
    "errors": Feature("train", "errors v1 --model xgboost", prints=r"It misses \d"),
    "predict": Feature(
        "train", "predict v1 new --model xgboost --out risk.csv", (), calls.predict, inputs.new_drive, "risk.csv"
    ),
    "study": Feature(
        "freeze",
        f"study {calls.STUDY} v1 --quick",
        (Job("study", config={"studies": {"names": [calls.STUDY], "quick": True}}),),
        calls.study,
        inputs.video_features,
        f"{_V1}/runs/*/run.json",
    ),
    "reproduce": Feature(
        None,
        "reproduce replica/BATON --tables replica/repository/benchmark_v2 --consent simulated --out paper --quick "
        "--signals-only",
        given=inputs.replica,
        makes="paper/paper.csv",
        grows=False,
    ),
    "zero-shot": Feature(
        "freeze",
        "zero-shot v1 --model mock --endpoint {endpoint} --allow road --allow cabin",
        python=calls.zero_shot,
        makes=_ANSWERS,
    ),
    # The UI can't name an endpoint.
    "zero-shot-local": Feature(
        "freeze",
        "zero-shot v1 --model tiny/vlm --limit 1",
        (Job("zero_shot", config={"zero_shot_run": {"model": "tiny/vlm", "limit": 1}}),),
        calls.zero_shot_locally,
        inputs.tiny_vision_language_model,
        _ANSWERS,
        grows=False,
    ),
    "transfer": Feature(
        "freeze",
        "transfer v1 --quick",
        (Job("transfer", config={"transfer_study": {"quick": True}}),),
        calls.transfer,
        inputs.pose_and_second_corpus,
        f"{_V1}/runs/transfer/*/report.md",
    ),
    "paper": Feature(
        "study",
        "paper v1 --out tables --quick --no-train",
        (Job("write_paper"),),
        calls.paper,
        makes=f"{_V1}/runs/paper-quick/*",
    ),
    "report": Feature("train", "report v1", (Job("write_report"),), calls.report, makes=f"{_V1}/runs/report/*.html"),
    "show": Feature("freeze", "show v1 {route}", python=calls.show, makes="home/**/*.png"),
    "annotate-draw": Feature(
        "freeze",
        "annotate draw v1 --no-video --clips {clips}",
        python=calls.draw_kit,
        makes=f"{_V1}/runs/annotation/*/index.html",
    ),
    "annotate-score": Feature(
        "freeze", "annotate score v1 answers.csv", (), calls.score_answers, inputs.answers, prints=r"kappa\W+\d"
    ),
    "release": Feature(
        "train", "release v1", (Job("release_version"),), calls.release, makes="home/releases/**/*.parquet"
    ),
    "releases": Feature("release", "releases", prints="public"),
    "verify": Feature(
        "release", "verify release", (), calls.verify, inputs.received_release, prints="all [1-9].*intact"
    ),
    "export": Feature("freeze", "export v1 --out tables", python=calls.export, makes="tables/*.csv"),
    "adopt": Feature(
        "export", "adopt tables --name adopted", python=calls.adopt, makes="home/versions/adopted/statistics/*"
    ),
}

IN_STARTUP = ("demo", "ui")
"""The commands whose input has no size. The benchmark `startup` times them."""
