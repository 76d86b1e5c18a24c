"""The authors' tables for the test fleet, written without Baton's code and by other rules than Baton's."""

import csv
import json

from tests.drives import CARS, device, drive, route_name

FLAGS = dict.fromkeys(["has_qcamera", "has_dcamera", "has_radar", "has_driver_state", "has_gps", "has_imu"], "True")
RULES = ["Stopped", "LaneChange", "Turning", "Braking", "Accelerating", "CarFollowing"]
PARTS = {"train": (0, 1, 2, 4), "val": (5,), "test": (3,)}
ROUTES = [(number, route) for route in range(2) for number in range(6)]


def their_id(number, route):
    return f"{CARS[number % 4]}/{device(number)}/{route_name(route)}/route_0-1"


def changes(number, route):
    """Handovers and takeovers in turn, for a route of the `fleet` fixture. Their times are rounded down a little."""
    vehicle = drive(1000 * number + route, seconds=120)["vehicle_dynamics"]
    times = vehicle.filter(vehicle["cc_latActive"].diff() != 0)["time_s"]
    return [round(time_s - 0.004, 3) for time_s in times if time_s < 117]


def tables():
    made = {}

    def add(file, **row):
        rows = made.setdefault(file, [])
        rows.append(
            {name: value.format(900 - len(rows)) if name.endswith("_id") else value for name, value in row.items()}
        )

    for number, route in ROUTES:
        who = {"route_id": their_id(number, route), "driver_id": device(number), "vehicle_model": CARS[number % 4]}
        add("routes.csv", **who, duration_sec="119.90", n_segments=2, **FLAGS, op_version="0.9.7-anns-branch")
        for index, event_s in enumerate(changes(number, route)):
            kind, task = ("takeover", "task3") if index % 2 else ("activation", "task2")
            add(f"{kind}_events_or.csv", event_id="E_{:05}", **who, event_time_sec=event_s, event_type=kind)
            for before_s, label in ((7, 0), (3, 1), (1, 1)):
                times = {"start_time_sec": f"{event_s - before_s - 5:.3f}", "end_time_sec": f"{event_s - before_s:.3f}"}
                about = {"horizon_sec": 3, "label": label, "nearest_event_time": event_s if label else ""}
                if event_s - before_s > 5:
                    add(f"{task}_{kind}_samples_h3.csv", sample_id="T_{:07}", **who, **times, **about, **FLAGS)
        for end_s in (10.0, 20.0):
            add("action_labels.csv", route_id=who["route_id"], timestamp=end_s + 0.5, action_label="Stopped")
            sample = {"sample_id": "T1_{:07}", **who, "end_time_sec": end_s, "label": "Stopped"}
            add("task1_action_samples.csv", **sample)
            add(
                "task1_action_samples_multilabel.csv", **sample, **{f"ml_{one}": int(one == "Stopped") for one in RULES}
            )
    made["split_cross_driver.json"] = {
        f"{part}_routes": [their_id(number, route) for number, route in ROUTES if number in numbers]
        for part, numbers in PARTS.items()
    }
    return made


def write(folder, made, **dialect):
    folder.mkdir()
    for name, content in made.items():
        with (folder / name).open("w", newline="") as file:
            if name.endswith(".json"):
                file.write(json.dumps(content, indent=2) + "\n")
            else:
                writer = csv.DictWriter(file, content[0], **{"lineterminator": "\n", **dialect})
                writer.writeheader()
                writer.writerows(content)
    return folder
