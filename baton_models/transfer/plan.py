"""Everything that is fixed before a study runs. A study is named after its plan, so another rule is another study."""

from baton_models.schema.recipe import Section

HZ = 10
CONTEXT = 2 * HZ
"""The frames that the trunk reads."""
FORECASTS = (2, 4, 6, 8, 10)
"""How many frames ahead pretraining predicts."""
BIN = HZ // 2
"""The frames in one bin of the hazard, and between two rows."""
BINS = 6

EVENTS = ("hand_leave", "hand_return", "head_turn_onset")
MODES = ("engaged", "manual")
CELLS = tuple((mode, event) for mode in MODES for event in EVENTS)
ARMS = ("pretrained", "scratch")
SCHEME = "cross_driver"
SIGNALS = "no_dms"
"""The input set. `driver_state` would give a head turn away."""


class Rule(Section):
    """When the study says "transfer". It compares the pretrained model's PR-AUC with that from scratch."""

    engaged_events: tuple[str, ...] = ("hand_leave", "head_turn_onset")
    min_gain: float = 0.02
    min_seeds: int = 2
    seed_confidence: float = 0.95
    """Beyond the published rule: how sure it must be that the mean gain over all possible seeds is above 0."""


class Thresholds(Section):
    """A hand or the head is away above its upper value, at rest below its lower, and in between stays as it was."""

    hand: tuple[float, float] = (0.04, 0.08)
    """From its rest, in shares of the frame."""
    head: tuple[float, float] = (0.06, 0.11)
    """In shoulder widths. The upper is a turn of about 25°."""
    held_frames: int = 3
    lost_frames: int = 5
    """Unseen for this long, its state is unknown."""


class Checks(Section):
    twin_apart_s: tuple[float, float] = (30, 60)
    twin_speed: float = 2.0
    """The most that a twin's speed may differ, in m/s."""
    min_twins: int = 30
    min_lift: float = 0.05
    """An AUROC this near to chance has nothing to explain."""
    min_kept_lift: float = 0.5
    max_device_gain: float = 0.05


class Size(Section):
    width: int = 128
    pretraining_epochs: int = 60
    epochs: int = 30
    batch: int = 2048
    learning_rate: float = 1e-3
    max_rows: int | None = None
    """Of train, and of val. Test is always whole."""


QUICK = Size(width=32, pretraining_epochs=30, epochs=8, batch=256, learning_rate=5e-3, max_rows=12_000)


class Plan(Section):
    method: int = 1
    """Raised whenever the same plan would give other results."""
    version: str
    revision: int
    pose: str
    rows_sha256: str
    corpus_sha256: str
    simulated_drives: bool
    simulated_corpus: bool
    size: Size = Size()
    seeds: tuple[int, ...] = (0, 1, 2)
    thresholds: Thresholds = Thresholds()
    rule: Rule = Rule()
    checks: Checks = Checks()

    @property
    def quick(self) -> bool:
        return self.size != Size()

    @property
    def simulated(self) -> bool:
        return self.simulated_drives or self.simulated_corpus

    @property
    def name(self) -> str:
        return f"{'quick' if self.quick else 'full'}-{self.digest()}"
