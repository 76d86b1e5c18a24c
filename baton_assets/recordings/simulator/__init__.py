"""A seeded fleet of simulated drives, written in the formats that real ones come in."""

from baton_assets.recordings.simulator.drive import Drive, simulate_drive
from baton_assets.recordings.simulator.features import FeatureFile, feature_files, simulate_features
from baton_assets.recordings.simulator.fleet import DEMO, PAPER, PRESETS, Fleet
from baton_assets.recordings.simulator.layout import route_folder, source_name
from baton_assets.recordings.simulator.plan import Driver, Route, plan_fleet
from baton_assets.recordings.simulator.replica import write_replica
from baton_assets.recordings.simulator.writing import write_fleet

__all__ = [
    "DEMO",
    "PAPER",
    "PRESETS",
    "Drive",
    "Driver",
    "FeatureFile",
    "Fleet",
    "Route",
    "feature_files",
    "plan_fleet",
    "route_folder",
    "simulate_drive",
    "simulate_features",
    "source_name",
    "write_fleet",
    "write_replica",
]
