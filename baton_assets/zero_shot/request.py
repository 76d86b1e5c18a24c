"""What a zero-shot run is asked to do, and what it may send where. Nothing here loads a model."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from baton_models.support.errors import UsageError

TASKS = ("action", "handover", "takeover")
INPUTS = {"road": ("road",), "cabin": ("cabin",), "both": ("road", "cabin"), "full": ("road", "cabin")}
"""Each input's cameras. `full` adds text on the signals."""
KEY_VARIABLE = "BATON_API_KEY"


@dataclass(frozen=True)
class Request:
    model: str
    tasks: tuple[str, ...] = TASKS
    named_inputs: tuple[str, ...] = ()
    limit: int | None = None
    endpoint: str | None = None
    allowed: tuple[str, ...] = ()
    """The cameras whose frames may go to the endpoint."""

    def __post_init__(self) -> None:
        named = (("task", self.tasks, TASKS), ("input", self.named_inputs, tuple(INPUTS)))
        for what, given, known in (*named, ("camera", self.allowed, INPUTS["both"])):
            if unknown := [name for name in given if name not in known]:
                raise UsageError(f"unknown {what} {unknown[0]!r}; choose from {', '.join(known)}")
        if not self.model.strip():
            raise UsageError("--model needs a name")
        if self.limit is not None and self.limit < 1:
            raise UsageError(f"a limit is 1 or more, not {self.limit}")
        if self.endpoint is None:
            if self.allowed:
                raise UsageError("--allow is for --endpoint; without one, no frame leaves this machine")
            return
        _check_address(self.endpoint)
        if not self.allowed:
            raise UsageError("an endpoint gets no frame until you allow its camera: add --allow road")
        for name in self.named_inputs:
            if barred := [camera for camera in INPUTS[name] if camera not in self.allowed]:
                raise UsageError(f"the input {name} would send {barred[0]} frames, which takes --allow {barred[0]}")

    @property
    def inputs(self) -> list[str]:
        """Those that were named, else all that are allowed."""
        may_see = INPUTS["both"] if self.endpoint is None else self.allowed
        return [
            name
            for name, cameras in INPUTS.items()
            if name in (self.named_inputs or INPUTS) and set(cameras) <= set(may_see)
        ]


def _check_address(address: str) -> None:
    """The message never quotes the address, which may hold a key."""
    try:
        parts = urlsplit(address)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not address.isprintable() or " " in address:
        raise UsageError("--endpoint takes a base URL, such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(f"--endpoint takes no password or query; put the key in {KEY_VARIABLE}")
