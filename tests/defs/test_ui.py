"""`baton ui` as it really runs, through the GraphQL API that its pages use."""

import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress

import psutil
import pytest

from tests.defs.seeing import last_run
from tests.drives import device
from tests.homes import files_holding

pytestmark = pytest.mark.slow

LAUNCH = """mutation ($job: String!, $config: RunConfigData) { launchRun(executionParams: {
    selector: {repositoryLocationName: "baton_assets.defs.location", repositoryName: "__repository__", jobName: $job}
    runConfigData: $config
}) { __typename ... on PythonError { causes { message } } } }"""
AGAIN = """mutation ($run: String!) {
    launchRunReexecution(reexecutionParams: {parentRunId: $run, strategy: ALL_STEPS}) {
        ... on LaunchRunSuccess { run { runConfig } } } }"""
RUNS = "{ runsOrError(limit: 1) { ... on Runs { results { jobName status } } } }"
SHOWN = """{
    routes: assetNodeOrError(assetKey: {path: ["route_manifest"]}) { ... on AssetNode { partitionKeys
        assetChecksOrError { ... on AssetChecks { checks { partitionStatuses {
            ... on AssetCheckDefaultPartitionStatuses { succeededPartitions } } } } } } }
    metrics: assetNodeOrError(assetKey: {path: ["metrics"]}) { ... on AssetNode { staleStatus(partition: "v1")
        assetMaterializations(limit: 1) { metadataEntries { label } } } }
}"""


def until(condition):
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.3)
    pytest.fail("it never came about")


def test_a_withdrawal_from_the_browser_and_an_end_that_leaves_nothing_running(frozen):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return json.load(answer)["data"]

    def withdraw(who):
        config = {"ops": {"erase": {"config": {"who": [who], "confirm": True}}}}
        return ask(LAUNCH, job="withdraw", config=config)["launchRun"]

    gone, trained = frozen.route_ids(device(0))[0], last_run(frozen, "train")
    command = [sys.executable, "-m", "baton_assets.cli", "ui", "--home", frozen.path, "--port", str(port)]
    # The daemon's next run then stays under way, so that there is one to end.
    with frozen.home.lock("version-v1"), subprocess.Popen(command) as ui:
        try:
            until(lambda: ask(RUNS))
            assert "pseudonyms only" in withdraw(device(0))["causes"][0]["message"]
            assert withdraw(gone)["__typename"] == "LaunchRunSuccess"
            until(lambda: ask(RUNS)["runsOrError"]["results"] == [{"jobName": "freeze", "status": "STARTED"}])
            routes, metrics = ask(SHOWN).values()
            again = ask(AGAIN, run=trained.run_id)["launchRunReexecution"]["run"]["runConfig"]
            started = psutil.Process(ui.pid).children(recursive=True)
        finally:
            ui.terminate()
        assert ui.wait() == 0

    assert again["ops"]["models"]["config"]["runs"][0]["model"] == "base_rate"
    passed = routes["assetChecksOrError"]["checks"][0]["partitionStatuses"]["succeededPartitions"]
    assert len(routes["partitionKeys"]) == 17 and set(routes["partitionKeys"]) == set(passed) - {gone}
    labels = {entry["label"] for entry in metrics["assetMaterializations"][0]["metadataEntries"]}
    assert (metrics["staleStatus"], labels) == ("STALE", {"erased", "revision"})
    assert not [one for one in started if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]
    assert last_run(frozen, "freeze").is_finished and not files_holding(frozen.path / "dagster", device(0))
