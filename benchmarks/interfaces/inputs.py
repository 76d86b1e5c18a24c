"""What the features are given. Each function writes into the working directory, and none is timed."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from baton_assets.home.folder import Home
from baton_assets.recordings.simulator import Fleet, plan_fleet, source_name, write_fleet, write_replica
from baton_models import Benchmark

SCALES = {"small": 1, "large": 6}
_BUNDLES = Path("home/inbox/bundles")


@dataclass(frozen=True)
class Size:
    seed: int
    scale: int

    @property
    def neural_scale(self) -> int:
        """What a network reads grows less, or those few features would take most of the table's time."""
        return min(self.scale, 2)

    @property
    def fleet(self) -> Fleet:
        """Shorter routes, evener contributors and other rates than the demo's or the paper's. One route comes late."""
        return Fleet(
            seed=self.seed,
            routes=14 * self.scale + 1,
            hours=1.0 * self.scale,
            drivers=6 + 6 * self.scale,
            cars=5 * self.scale,
            skew=0.4,
            handovers_per_hour=55.0,
            vehicle_hz=50,
            thinned_share=0.5,
            videos=self.neural_scale,
            features=True,
        )

    @property
    def logs(self) -> Fleet:
        routes = 3 * self.scale
        return Fleet(seed=self.seed + 1, routes=routes, hours=routes / 24, drivers=3, raw_logs=routes)

    @property
    def words(self) -> dict[str, object]:
        """What a command may name in braces, and a Python call as a parameter."""
        fleet, first = self.fleet, plan_fleet(self.fleet)[0]
        return {
            "device": first.driver.device,
            "route": source_name(first),
            "clips": 60 * self.scale,
            **{name: getattr(fleet, name) for name in ("seed", "routes", "hours", "drivers")},
        }


def _home() -> Home:
    return Home.open(Path("home").resolve())


def _arrive(fleet: Fleet, folder: Path, routes: int) -> None:
    """The inbox's schedule leaves new files alone, so they are dated back."""
    write_fleet(fleet, folder, range(routes))
    for file in folder.rglob("*"):
        os.utime(file, (1e9, 1e9))


def consents(size: Size) -> None:
    """A home whose key follows from the seed, so that its splits do, and a sheet of every contributor's consent."""
    from baton_assets.defs.launch import open_instance

    _home().make_key(np.random.default_rng(size.seed).bytes(32))
    open_instance(_home()).dispose()
    # A name such as driver_1 can't consent before its delivery, so such a route stays held.
    drivers = (route.driver for fleet in (size.fleet, size.logs) for route in plan_fleet(fleet))
    devices = sorted({driver.device for driver in drivers if not driver.numbered})
    pl.DataFrame({"device": devices, "basis": "simulated"}).write_csv("consents.csv")


def bundles(size: Size) -> None:
    _arrive(size.fleet, _BUNDLES, size.fleet.routes - 1)


def one_more_route(size: Size) -> None:
    _arrive(size.fleet, _BUNDLES, size.fleet.routes)


def new_drive(size: Size) -> None:
    _arrive(size.fleet, Path("new"), 1)


def replica(size: Size) -> None:
    write_replica(size.fleet, Path("replica"))


def raw_logs(size: Size) -> None:
    _arrive(size.logs, _BUNDLES.with_name("logs"), size.logs.routes)


def withdrawal_request(size: Size) -> None:
    """Only Dagster's sensor reads it."""
    file = _home().requests / "request.txt"
    file.write_text(str(size.words["device"]))
    os.utime(file, (1e9, 1e9))


def erased_contributor(size: Size) -> None:
    from benchmarks.interfaces.calls import withdraw

    withdraw(str(size.words["device"]))


def _import(size: Size, names: dict[str, str]) -> None:
    from baton_assets.features.attaching import attach
    from baton_assets.features.importing import find_files, import_files

    for feature, name in names.items():
        files = find_files(_BUNDLES, feature)[:: size.scale // size.neural_scale]
        import_files(_home(), files, name, delay_s=0.0, pose_hz=10)
    attach(_home(), "v1")


def video_features(size: Size) -> None:
    _import(size, {camera: f"{camera}.simulated" for camera in ("video_road", "video_cabin")})


def predictions(size: Size) -> None:
    bench = Benchmark("home/versions/v1")
    windows = pl.concat(bench.windows("takeover", part, sampling="continuous") for part in ("val", "test"))
    scores = windows["label"].to_numpy() + np.random.default_rng(size.seed).normal(size=len(windows))
    windows.select("window_id", score=scores).write_csv("scores.csv")


def answers(size: Size) -> None:
    from baton_assets.annotation.agreement import known_clips

    clips = known_clips(Benchmark("home/versions/v1")).sample(60 * size.scale, seed=size.seed)
    clips.select("clip", answer=pl.col("label").shift().backward_fill()).write_csv("answers.csv")


def received_release(size: Size) -> None:
    (made,) = Path("home/releases").glob("*/version.json")
    made.parent.rename("release")


def pose_and_second_corpus(size: Size) -> None:
    from baton_assets.recordings.simulator.aide import simulate_clips, write_corpus

    _import(size, {"pose": "pose.10hz"})
    write_corpus(Path("corpus"), list(simulate_clips(size.neural_scale))[::2])


def road_video(size: Size) -> None:
    from tests.video.videos import moving_texture, write_video

    write_video(Path("road.ts"), moving_texture(10 * size.neural_scale, (526, 330), size.seed), bit_rate=256_000)


def tiny_encoder(size: Size) -> None:
    """One random layer. The real encoders have benchmarks of their own, and would hide all else here."""
    from transformers import Dinov2Config, Dinov2Model

    Dinov2Model(Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(
        "tiny/encoder"
    )


def tiny_vision_language_model(size: Size) -> None:
    """SmolVLM's tokenizer and processor, around one narrow random layer a side."""
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

    source = "HuggingFaceTB/SmolVLM-256M-Instruct"
    config, narrow = AutoConfig.from_pretrained(source), {"hidden_size": 16, "intermediate_size": 16}
    config.vision_config.update(narrow | {"num_hidden_layers": 1, "num_attention_heads": 1})
    config.text_config.update(narrow | {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1})
    AutoModelForImageTextToText.from_config(config).save_pretrained("tiny/vlm")
    AutoProcessor.from_pretrained(source).save_pretrained("tiny/vlm")
