"""The whole graph, against a stored picture of it. After a deliberate change, run this file to store it anew."""

import tempfile
from pathlib import Path

import dagster as dg

from baton_assets.defs import build_definitions
from baton_assets.defs.erased_results import ERASABLE
from baton_assets.defs.results import COMPLETE
from baton_assets.defs.steps import FORMS
from baton_assets.home.folder import Home

SNAPSHOT = Path(__file__).with_name("graph.txt")


def picture(definitions):
    graph, repository, lines = definitions.resolve_asset_graph(), definitions.get_repository_def(), []
    for node in sorted(graph.asset_nodes, key=lambda node: (node.group_name, node.key)):
        partitions = f"[{node.partitions_def.name}]" if node.partitions_def else ""
        parents = ", ".join(sorted(key.path[0] for key in node.parent_keys))
        follows = " (follows them)" if node.automation_condition else ""
        lines.append(f"asset {node.group_name}/{node.key.path[0]}{partitions} <- {parents or 'nothing'}{follows}")
        lines += [f"    check {name}" for name in sorted(key.name for key in node.check_keys)]
    for name in sorted(job.name for job in definitions.jobs):
        lines.append(f"job {name}: {', '.join(sorted(repository.get_job(name).graph.node_names()))}")
    lines += [f"schedule {one.name}" for one in definitions.schedules]
    lines += [f"sensor {one.name}" for one in definitions.sensors]
    return "\n".join(lines) + "\n"


def test_the_graph_is_the_stored_one(tmp_path):
    definitions = build_definitions(Home(tmp_path / "not made yet"))
    dg.Definitions.validate_loadable(definitions)
    assert picture(definitions) == SNAPSHOT.read_text()
    assert not (tmp_path / "not made yet").exists()


def test_no_step_goes_round_the_scrubbing(tmp_path):
    jobs = build_definitions(Home(tmp_path)).get_repository_def().get_all_jobs()
    steps = {op.name: op.compute_fn.decorated_fn for job in jobs for op in job.graph.iterate_op_defs()}
    assert {one.__module__ for one in steps.values()} == {"baton_assets.defs.steps"}
    assert set(FORMS) <= set(steps)


def test_a_withdrawal_marks_every_result(tmp_path):
    graph = build_definitions(Home(tmp_path)).resolve_asset_graph()
    below = {key.path[0] for key in dg.AssetSelection.assets("benchmark").downstream(include_self=False).resolve(graph)}
    checked = {key.asset_key.path[0] for key in graph.asset_check_keys if key.name == COMPLETE}
    assert set(ERASABLE) == checked == below - {"version_features", "study_runs"}


def test_a_command_loads_all_that_its_job_depends_on(tmp_path):
    whole = build_definitions(Home(tmp_path))
    graph = whole.resolve_asset_graph()
    for name in (job.name for job in whole.jobs):
        part = build_definitions(Home(tmp_path), name)
        for key in part.resolve_job_def(name).asset_layer.executable_asset_keys:
            for parent in graph.get(key).parent_keys:
                assert part.resolve_asset_graph().get(parent).partitions_def == graph.get(parent).partitions_def


if __name__ == "__main__":
    SNAPSHOT.write_text(picture(build_definitions(Home(Path(tempfile.gettempdir(), "no home")))))
