"""A channel and a task are one record each, and a version is read by its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from baton_models import Benchmark
from tests.homes import unpack_stored

ROOT = Path(__file__).resolve().parents[3]

WITH_TWO_MORE_RECORDS = """
import sys
from pathlib import Path

from baton_models.schema import channels

channels.declare("vehicle_dynamics", channels.Channel("yawRate", "turning rate", "rad/s", -5, 5, ("override",)))

from baton_models.schema.tasks import TASKS, Task

TASKS["early"] = Task("Will they, early?", ("no_dms",), ("automation",), "takeover", "E", before_onset=True)

from baton_assets.docgen.reference import dictionary
from baton_assets.privacy.forbidden import Forbidden
from baton_assets.privacy.scan import scan
from baton_assets.protocol.audit.profile import table_faults
from baton_assets.recordings.decode import decode
from baton_assets.recordings.discovery import find
from baton_assets.release.contents import copy_version
from baton_assets.support.verification import seal
from baton_models import Benchmark, runs
from baton_models.support.files import read_table
from tests.drives import device, drive, route_name, write_bundle
from tests.version_folders import build_version

root = Path(sys.argv[1])
streams = drive(0, seconds=40)
(source,) = find(write_bundle(root / "drives", device(0), route_name(0), streams))
(root / "decoded").mkdir()
decode(source, root / "decoded", 1)
decoded = read_table(root / "decoded/vehicle_dynamics.parquet")
assert decoded["yawRate"].equals(streams["vehicle_dynamics"]["yawRate"])
faults = table_faults("vehicle_dynamics", decoded.with_columns(yawRate=decoded["vEgo"]))
assert [fault[2] for fault in faults] == ["yawRate"]
assert "`yawRate`" in (pages := " ".join(dictionary())) and "Will they, early?" in pages

version = Benchmark(build_version(root / "new", 4, 1, lambda number: drive(number, seconds=100), digits=16))
for name in ("audit.json", "CHANGELOG.md"):
    (root / "new" / name).write_text("[]")
seal(root / "new")
copy_version(version.folder, root / "released", version.routes["route_id"], "", "public")
assert not (findings := scan(root / "released", Forbidden("public", ["no such name"], [], {}))), findings
assert "yawRate_mean" in read_table(next((root / "released/tasks/early/test").iterdir()))
runs.train(root / "new", runs.RunSpec(model="base_rate", task="early"))

old = Benchmark(root / "release")
windows = old.windows("takeover", None)
assert old.signals(windows).shape[2] == 51 and old.statistics(windows).width == 1 + 7 * 51
assert "early" not in old.info.catalogue.tasks
"""


@pytest.mark.slow
def test_a_channel_and_a_task_from_outside_reach_everything_and_spoil_no_version(tmp_path):
    unpack_stored(1, tmp_path)
    ran = subprocess.run(
        [sys.executable, "-c", WITH_TWO_MORE_RECORDS, tmp_path], cwd=ROOT, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr

    # This process has neither record.
    bench = Benchmark(tmp_path / "released")
    windows = bench.windows("early", None)
    assert windows["end_s"].equals(bench.windows("anticipation", None)["end_s"]) and len(windows)
    assert "yawRate" in bench.channels("early") and "yawRate" not in bench.channels("anticipation")
    assert np.isfinite(bench.signals(windows)[:, :, bench.channels("early").index("yawRate")]).all()
