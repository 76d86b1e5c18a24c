"""Writing a replica of all that the BATON authors publish, in their layout and under their file names.

BATON/CAR/DEVICE/ROUTE/route_A-B/     the corpus
BATON-Sample/driver_N/route_M/        the open sample
repository/benchmark_v2/              the tables, as a clone has them
repository/data/                      V-JEPA2 features
separate_download/                    the two action tables, which a clone lacks
"""

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.recordings.simulator.bundles import write_bundle
from baton_assets.recordings.simulator.curves import HZ
from baton_assets.recordings.simulator.drive import Drive, simulate_drive
from baton_assets.recordings.simulator.features import simulate_features
from baton_assets.recordings.simulator.fleet import Fleet
from baton_assets.recordings.simulator.plan import DEVICE_TYPE, SEGMENT_S
from baton_assets.recordings.simulator.replica_labels import ACTION_TABLES, label_drive
from baton_assets.recordings.simulator.replica_plan import Bundle, plan_corpus, plan_sample, plan_splits
from baton_assets.recordings.simulator.videos import write_videos
from baton_assets.recordings.source import SIMULATED_MARKER
from baton_assets.support.pool import spread
from baton_models.support.checksums import write_checksums
from baton_models.support.errors import UsageError
from baton_models.support.files import atomic_folder, sha256, write_text
from baton_models.tables import PARTS

CORPUS, SAMPLE, TABLES, SEPARATE = "BATON", "BATON-Sample", "repository/benchmark_v2", "separate_download"
_FEATURES = {"video_road": "vjepa2_front_video_features", "video_cabin": "vjepa2_cabin_video_features"}
_ROW_IDS = {"activation": ("ACT", 5), "takeover": ("TAKE", 5), **{f"task{n}": (f"T{n}", 7) for n in (1, 2, 3)}}

Tables = dict[str, pl.DataFrame]


def write_replica(fleet: Fleet, folder: Path) -> list[Bundle]:
    """The folder must be new or empty, and appears whole or not at all. Gives the corpus's bundles."""
    corpus = plan_corpus(fleet)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder; use a new one")
    with atomic_folder(folder.resolve()) as root:
        for part in (CORPUS, SAMPLE, TABLES):
            write_text(root / part / SIMULATED_MARKER, "Every drive, person and device here is simulated.\n")
        jobs = [*((CORPUS, bundle) for bundle in corpus), *((SAMPLE, bundle) for bundle in plan_sample(corpus))]
        rows = dict(spread(partial(_write_route, root, fleet.features), jobs, "simulate", on="here"))
        _write_tables(root, [rows[their_id] for their_id in sorted(rows)], [one for one in corpus if one.labelled_s])
    return corpus


def _write_route(root: Path, features: bool, job: tuple[str, Bundle]) -> tuple[str, Tables]:
    dataset, bundle = job
    drive, folder = simulate_drive(bundle.route), root / dataset / bundle.their_id
    recorded = _first(drive, bundle.seconds)
    clock = ((pl.col("time_s") + drive.route.started_at.timestamp()) * 1000).round().cast(pl.Int64)
    write_bundle(
        replace(recorded, gps=recorded.gps.with_columns(unixTimestampMillis=clock)), folder, always_metadata=True
    )
    if bundle.empty_video:
        (folder / "dcamera.mp4").touch()
    elif bundle.route.video:
        write_videos(drive, folder)
    if not bundle.labelled_s:
        return bundle.their_id, {}
    if features:
        _write_features(recorded, root / "repository/data", bundle.their_id.replace("/", "__"))
    labelled = _first(drive, bundle.labelled_s)
    return bundle.their_id, _with_route(label_drive(labelled, bundle.late_s), bundle, labelled, folder)


def _first(drive: Drive, seconds: float) -> Drive:
    early = pl.col("time_s") < seconds
    return replace(
        drive,
        route=replace(drive.route, duration_s=seconds),
        streams={name: rows.filter(early) for name, rows in drive.streams.items()},
        gps=drive.gps.filter(early),
        recorded=drive.recorded & (np.arange(len(drive.recorded)) < seconds * HZ),
    )


def _write_features(drive: Drive, data: Path, key: str) -> None:
    """Each row is stamped at the end of its clip. A route that is shorter than a clip has no file."""
    features = simulate_features(drive)
    for name, folder in _FEATURES.items():
        if len(stamps := features[name]["timestamps"].astype(np.float32)):
            (data / folder).mkdir(parents=True, exist_ok=True)
            np.savez(data / folder / f"{key}.npz", timestamps=stamps, features=features[name]["features"])


def _with_route(tables: Tables, bundle: Bundle, drive: Drive, folder: Path) -> Tables:
    """Add the columns that name and describe the route, and its row of routes.csv."""
    route, vehicle = bundle.route, drive.streams["vehicle_dynamics"]
    who = {"route_id": bundle.their_id, "driver_id": route.driver.device, "vehicle_model": route.car}
    files = ("qcamera.mp4", "dcamera.mp4", "radar.csv", "driver_state.csv", "gps.csv", "imu.csv")
    has = {f"has_{Path(file).stem}": int((folder / file).exists()) for file in files}
    share = vehicle.select(pl.max_horizontal("cc_latActive", "cruiseState_enabled").mean()).item()
    about = {
        "has_planning": 1,
        "op_version": route.driver.software,
        "device_type": DEVICE_TYPE,
        "adas_frac_or": round(share, 4),
        "n_activations": len(tables["activation_events_or.csv"]),
        "n_takeovers": len(tables["takeover_events_or.csv"]),
        "driving_mode": "ADAS-dominant" if share >= 0.7 else "Mixed" if share > 0.1 else "Human-only",
    }
    length = {"duration_sec": float(bundle.labelled_s), "n_segments": int(np.ceil(bundle.labelled_s / SEGMENT_S))}
    named = {"routes.csv": pl.DataFrame([who | length | has | about])}
    for file, rows in tables.items():
        before = {"route_id": bundle.their_id} if file == "action_labels.csv" else who
        after = has if file.startswith("task") else {}
        rows = rows.with_columns(pl.lit(value).alias(name) for name, value in (before | after).items())
        named[file] = rows.select(*before, pl.exclude(*before, *after, "^ml_.*$"), *after, "^ml_.*$")
    return named


def _write_tables(root: Path, routes: list[Tables], listed: list[Bundle]) -> None:
    folder, frames = root / TABLES, defaultdict(list)
    for file, rows in (item for tables in routes for item in tables.items()):
        frames[file].append(rows)
    for file, parts in frames.items():
        rows = pl.concat(parts, how="vertical_relaxed")
        if numbering := _ROW_IDS.get(file.partition("_")[0]):
            number = (pl.int_range(pl.len()) + 1).cast(pl.String).str.zfill(numbering[1])
            name = "sample_id" if file.startswith("task") else "event_id"
            rows = rows.select((f"{numbering[0]}_" + number).alias(name), pl.all())
        rows.write_csv(folder / file, line_terminator="\r\n")
    for name, split in plan_splits(listed).items():
        lists = {f"{part}_routes": sorted(one for one in split if split[one] == part) for part in PARTS}
        write_text(folder / f"split_{name}.json", json.dumps({"split_type": name, **lists}, indent=2))
    write_checksums(folder, {file.name: sha256(file) for file in folder.iterdir() if file.name != SIMULATED_MARKER})
    (root / SEPARATE).mkdir()
    for file in ACTION_TABLES:
        (folder / file).rename(root / SEPARATE / file)
