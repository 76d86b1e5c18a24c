"""The protocol, read slowly and literally, on lists of rows. It shares no code with Baton."""

from collections import Counter
from itertools import count, groupby, takewhile

EPS = 1e-6


def stretches(rows):
    found = [[rows[0]]]
    for row in rows[1:]:
        if row["time_s"] - found[-1][-1]["time_s"] > 2 + EPS:
            found.append([])
        found[-1].append(row)
    return found


def active(row):
    return row["cc_latActive"] == 1 or row["cruiseState_enabled"] == 1


def row_at(rows, t):
    return next((row for row in reversed(rows) if row["time_s"] <= t + EPS), None)


def value_at(rows, channel, t):
    row = row_at(rows, t)
    return row[channel] if row and t - row["time_s"] <= 2 + EPS else None


def series(first, step, holds):
    return list(takewhile(holds, (first + step * k for k in count())))


def runs(stretch):
    starts = [(next(rows)["time_s"], state) for state, rows in groupby(stretch, active)]
    ends = [start for start, _ in starts[1:]] + [stretch[-1]["time_s"]]
    return [[start, end, state] for (start, state), end in zip(starts, ends, strict=True)]


def merge(spans):
    groups = [list(group) for _, group in groupby(spans, lambda span: span[2])]
    return [[group[0][0], group[-1][1], group[0][2]] for group in groups]


def events(stretch):
    spans = runs(stretch)
    for index, span in enumerate(spans):
        if 0 < index < len(spans) - 1 and span[1] - span[0] < 1 - EPS:
            span[2] = spans[index - 1][2]
    episodes = merge([span for span in merge(spans) if span[1] - span[0] >= (2 if span[2] else 1) - EPS])
    kept = []
    for start, _, state in episodes[1:]:
        kind = "handover" if state else "takeover"
        if not any(other == kind and start - time < 2 - EPS for time, other in kept):
            kept.append((start, kind))
    return kept


def subtype(stretch, e):
    before, after = row_at(stretch, e - 0.5) or stretch[0], row_at(stretch, e + 0.5)
    changed = tuple((before[flag] == 1) != (after[flag] == 1) for flag in ("cc_latActive", "cruiseState_enabled"))
    return {(True, True): "both", (True, False): "lateral", (False, True): "longitudinal"}.get(changed)


def onset(stretch, e, back=3):
    pressed = (row for row in stretch if 1 in (row["brakePressed"], row["gasPressed"], row["steeringPressed"]))
    return next((row["time_s"] for row in pressed if e - back - EPS <= row["time_s"] <= e + EPS), None)


def transition_windows(stretch, kind, h):
    """The sampled positives, the sampled negative candidates, and the continuous windows with their labels."""
    t0, end, needed = stretch[0]["time_s"], stretch[-1]["time_s"], kind == "takeover"
    times = [time for time, other in events(stretch) if other == kind]
    positives = [t for e in times for t in series(max(t0 + 5, e - h), 0.5, lambda t, e=e: t < e - EPS)]
    negatives = [
        t
        for s, f, state in runs(stretch)
        for t in series(s + 5, 2, lambda t, f=f: t <= f - h + EPS)
        if state == needed and not any(t - 2 - EPS <= e <= t + h + 2 + EPS for e in times)
    ]
    continuous = [
        (t, any(t + EPS < e <= t + h + EPS for e in times))
        for t in series(t0 + 5, 0.5, lambda t: t + h <= end + EPS)
        if active(row_at(stretch, t)) == needed
    ]
    return [t for t in positives if active(row_at(stretch, t)) == needed], negatives, continuous


def rules(streams, t):
    def get(stream, channel):
        value = value_at(streams[stream], channel, t)
        return float("nan") if value is None else round(value, 5)

    speed, accel, angle = (get("vehicle_dynamics", name) for name in ("vEgo", "aEgo", "steeringAngleDeg"))
    blinker = 1 in (get("vehicle_dynamics", "leftBlinker"), get("vehicle_dynamics", "rightBlinker"))
    return {
        "Stopped": speed < 0.5,
        "LaneChange": get("planning", "laneChangeState") > 0 or (blinker and abs(angle) > 5),
        "Turning": abs(angle) > 10,
        "Braking": accel < -0.35 or get("vehicle_dynamics", "brakePressed") == 1,
        "Accelerating": accel > 0.37,
        "CarFollowing": get("radar", "leadOne_status") == 1 and get("radar", "leadOne_dRel") < 60 and abs(accel) < 1,
    }


def actions(streams, stretch):
    seconds = series(stretch[0]["time_s"] + 0.5, 1, lambda t: t <= stretch[-1]["time_s"] + EPS)
    holding = [(t, rules(streams, t)) for t in seconds]
    return [(t, next((name for name in holds if holds[name]), "Cruising"), holds) for t, holds in holding]


def action_windows(stretch, labelled):
    windows = []
    for t in series(stretch[0]["time_s"] + 5, 0.5, lambda t: t <= stretch[-1]["time_s"] + EPS):
        inside = [second for second in labelled if t - 5 - EPS <= second[0] < t - EPS]
        label = Counter(action for _, action, _ in inside).most_common(1)[0][0]
        held = [sum(holds[name] for *_, holds in inside) >= len(inside) / 2 for name in inside[0][2]]
        windows.append((t, label, *held))
    return windows


def window_input(rows, channel, t0, t):
    points = series(0, 1, lambda k: t0 + k / 50 < t - EPS)[-250:]
    return [value_at(rows, channel, t0 + k / 50) for k in points]
