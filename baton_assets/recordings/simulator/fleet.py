"""What a simulated fleet holds, and the two presets."""

from dataclasses import dataclass, replace

from baton_models.support.errors import UsageError

SHORTEST_ROUTE_S = 40.0
LONGEST_MEAN_ROUTE_S = 2 * 3600.0


@dataclass(frozen=True)
class Fleet:
    seed: int = 0
    routes: int = 12
    """Sound routes, all of which pass the quality filter."""
    hours: float = 1.0
    """The length of the sound routes together."""
    drivers: int = 6
    """Contributors, each with one device and at least one route."""
    cars: int = 4
    """The most vehicle models; there are fewer if the drivers don't own that many cars."""
    skew: float = 0.8
    """The deviation of the logarithm of a contributor's hours."""
    handovers_per_hour: float = 30.0
    """Roughly, and as many takeovers."""
    vehicle_hz: int = 100
    """The rate of the vehicle and IMU streams on a route that is not thinned."""
    thinned_share: float = 0.8
    """The share of routes whose vehicle stream runs at 10 Hz, as a qlog's does."""
    raw_logs: int = 0
    """How many of the routes are short raw logs, and not CSV bundles."""
    videos: int = 0
    """How many of the routes are short CSV bundles with road and cabin video."""
    faults: bool = False
    """Add four routes that the quality filter rejects, and a copy of a sound route under another name."""
    features: bool = False
    """Write what models would say of every route: video and pose features, and a bundle's forecast."""

    def __post_init__(self) -> None:
        self._require("seed", 0, 2**63 - 1)
        self._require("routes", 1, 100_000)
        self._require("drivers", 1, self.routes)
        self._require("hours", self.routes * SHORTEST_ROUTE_S / 3600, self.routes * LONGEST_MEAN_ROUTE_S / 3600)
        self._require("cars", 1, 200)
        self._require("skew", 0, 3)
        self._require("handovers_per_hour", 0, 200)
        self._require("vehicle_hz", 10, 200)
        self._require("thinned_share", 0, 1)
        self._require("raw_logs", 0, self.routes)
        self._require("videos", 0, self.routes - self.raw_logs)

    def resized(self, routes: int) -> "Fleet":
        """A fleet like this one, with hours and contributors in proportion to `routes`."""
        scale = routes / self.routes
        drivers = max(round(self.drivers * scale), min(routes, 3))
        raw_logs, videos = min(self.raw_logs, routes // 4), min(self.videos, routes // 4)
        return replace(self, routes=routes, hours=self.hours * scale, drivers=drivers, raw_logs=raw_logs, videos=videos)

    def _require(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if not low <= value <= high:
            given = f" with {self.routes} routes" if name in ("drivers", "hours", "raw_logs", "videos") else ""
            raise UsageError(f"{name} must be between {low:g} and {high:g}{given}, not {value:g}")


DEMO = Fleet(
    seed=7,
    routes=64,
    hours=11.0,
    drivers=28,
    cars=16,
    handovers_per_hour=40.0,
    thinned_share=0.9,
    raw_logs=3,
    videos=3,
    faults=True,
    features=True,
)

PAPER = Fleet(
    seed=7,
    routes=565,
    hours=162.1,
    drivers=150,
    cars=99,
    skew=1.35,
    handovers_per_hour=11.1,
    thinned_share=0.1,
    raw_logs=3,
    videos=3,
    faults=True,
    features=True,
)

PRESETS = {"demo": DEMO, "paper": PAPER}
