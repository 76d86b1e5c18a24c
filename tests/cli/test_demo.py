import re

import pytest

from baton_assets.recordings.simulator import DEMO, plan_fleet
from baton_assets.support.shipped import shipped
from tests.homes import Cli, files_holding
from tests.withdrawal.owners import unowned

pytestmark = pytest.mark.slow

SPLITS = "SELECT scheme, route_id, part FROM splits ORDER BY ALL"


def test_the_demo_from_simulation_to_withdrawal(tmp_path, monkeypatch, capsys):
    cli = Cli(tmp_path / "baton-demo")
    shown = cli("demo").out
    assert "simulated" in shown and "xgboost (quick)" in shown
    assert dict(cli.sql("SELECT status, count(*) FROM routes GROUP BY 1")) == {"accepted": 65, "rejected": 3}
    assert cli("sql", SPLITS, "--format", "csv").out == (shipped("splits") / "benchmark_v2/splits.csv").read_text()
    scores = cli.sql(
        "SELECT max(value) FILTER (model = 'base_rate'), max(value) FILTER (model = 'xgboost') FROM metrics"
        " WHERE metric = 'auprc' AND part = 'test' AND sampling = 'sampled' GROUP BY task"
    )
    assert len(scores) == 2 and all(1.3 * base_rate < learnt < 0.9 for base_rate, learnt in scores)

    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", shipped("README.md").read_text(encoding="utf-8"), re.DOTALL)[1], {})
    assert "event_auprc" in capsys.readouterr().out

    cli("report", "benchmark_v2")
    assert unowned(cli.path) == []
    device = plan_fleet(DEMO)[0].driver.device
    route_ids = cli.route_ids(device)
    assert files_holding(cli.path / "versions/benchmark_v2/features", *route_ids)
    cli("withdraw", device, "--yes")
    assert files_holding(cli.path, device) == [] == files_holding(cli.path / "versions", *route_ids)
