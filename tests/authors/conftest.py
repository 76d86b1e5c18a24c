import pytest

from baton_assets.recordings.simulator import Fleet, write_replica

REPLICA = Fleet(seed=3, routes=16, hours=1.0, drivers=9, cars=10, handovers_per_hour=50, vehicle_hz=50, features=True)


@pytest.fixture(scope="session")
def replica(tmp_path_factory):
    """A small replica of the authors' dataset, and its bundles. Don't change it."""
    folder = tmp_path_factory.mktemp("replica")
    return folder, write_replica(REPLICA, folder)
