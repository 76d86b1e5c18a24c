"""What the driver's eyes, hands and feet do. Every cue of a transition also occurs where none follows."""

from dataclasses import dataclass

import numpy as np

from baton_assets.recordings.simulator.control import OVERRIDES, Control
from baton_assets.recordings.simulator.curves import arrivals, eased, pulses, step_at, wander
from baton_assets.recordings.simulator.plan import Route, keyed


@dataclass(frozen=True)
class Cabin:
    alert: np.ndarray
    """Attention returning to the road, from 0 to 1, as before a takeover."""
    settled: np.ndarray
    """Easing off the wheel and the pedal, from 0 to 1, as before a handover."""
    reach: np.ndarray
    """A hand going to the cruise control's button."""
    head_yaw: np.ndarray
    head_pitch: np.ndarray
    hands_off: np.ndarray
    """(steps, 2): how far the left and the right hand are from the wheel, from 0 to 1."""
    lead_ins: np.ndarray
    """(steps, 3): the small movement that comes before the left hand, the right hand or the head moves."""
    presses: dict[str, np.ndarray]
    """How hard each control is pressed against the assistance, whether or not a takeover follows."""
    passive: np.ndarray
    """The driver touches nothing, because the system is about to give up unprompted."""
    seen: np.ndarray
    """The cabin camera can see the driver."""


def simulate_cabin(route: Route, control: Control) -> Cabin:
    rng = keyed("cabin", *route.seed)
    steps = len(control.engaged)
    handovers = np.array([episode.start_s for episode in control.episodes])
    onsets = np.array([episode.onset_s for episode in control.episodes if episode.override])
    given_up = np.array([episode.end_s for episode in control.episodes if not episode.override])
    worry = control.engaged * (0.5 + 4 * control.demand)
    temptation = ~control.engaged * (0.6 + 1.5 * np.minimum(control.ease, 1))
    alert = _cue(onsets, 0.7, (1, 4), worry, rng)
    reach = _cue(handovers, 0.6, (1, 3), 0.6 * temptation, rng, linger_s=0.2)

    relaxed = control.engaged * (0.5 + route.driver.trust)
    hands = [_departures(1.0 + 2.0 * relaxed, 2.0 + 6.0 * relaxed, rng) for _ in "lr"]
    glances, head_lead_in = _departures(2.5 + 3.0 * relaxed, 1.0 + 0.8 * relaxed, rng)
    glances *= 1 - alert
    presses = {name: _presses(name, control, worry, rng) for name in OVERRIDES}
    gripping = np.maximum(alert, np.minimum(3 * presses["steer"], 1))
    hidden = arrivals(rng, np.full(steps, 0.15))
    return Cabin(
        alert=alert,
        settled=_cue(handovers, 0.55, (1, 4), temptation, rng),
        reach=reach,
        head_yaw=0.7 * glances * np.tanh(4 * wander(rng, steps, 8)) + 0.04 * wander(rng, steps, 2),
        head_pitch=-0.12 * glances - 0.06 * reach + 0.04 * alert + 0.05 * wander(rng, steps, 4),
        hands_off=np.column_stack([away * (1 - gripping) for away, _ in hands]),
        lead_ins=np.column_stack([*(lead_in for _, lead_in in hands), head_lead_in]),
        presses=presses,
        passive=pulses(steps, given_up - 3.3, 3.8) > 0,
        seen=pulses(steps, hidden, rng.uniform(1, 8, len(hidden))) == 0,
    )


def _cue(
    times_s: np.ndarray,
    share: float,
    lead_s: tuple[float, float],
    false_per_minute: np.ndarray,
    rng: np.random.Generator,
    linger_s: float = 2.0,
) -> np.ndarray:
    """A curve that rises shortly before a share of `times_s`, and in the same way at other times."""
    times = np.concatenate([times_s[rng.random(len(times_s)) < share], arrivals(rng, false_per_minute)])
    leads = rng.uniform(*lead_s, len(times))
    raised = pulses(len(false_per_minute), times - leads, leads + linger_s, rng.uniform(0.6, 1, len(times)))
    return eased(np.minimum(raised, 1), 0.8)


def _departures(
    per_minute: np.ndarray, typical_s: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A hand or the head leaving its place, from 0 to 1, and the lead-in that most departures have."""
    steps = len(per_minute)
    starts = arrivals(rng, per_minute)
    lengths = typical_s[step_at(starts, steps)] * rng.uniform(0.6, 1.6, len(starts))
    away = eased(np.minimum(pulses(steps, starts, lengths), 1), 0.6)
    return away, _cue(starts, 0.75, (1, 3), 0.3 * per_minute, rng, linger_s=0.0)


def _presses(name: str, control: Control, worry: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    steps = len(worry)
    episodes = [episode for episode in control.episodes if episode.override == name]
    onsets, ends = np.array([(episode.onset_s, episode.end_s) for episode in episodes]).reshape(-1, 2).T
    # The brake always ends cruise control, so an idle touch of it happens only under steering alone.
    touches = arrivals(rng, worry * (0.3 * ~control.longitudinal if name == "brake" else 0.5))
    starts = np.concatenate([onsets, touches])
    lengths = np.concatenate([ends - onsets + rng.uniform(0.6, 2, len(ends)), rng.uniform(0.3, 3, len(touches))])
    return np.minimum(pulses(steps, starts, lengths, rng.uniform(0.4, 1, len(starts))), 1)
