"""What a maintainer asks to release, and what each tier needs before anything is built."""

from dataclasses import dataclass
from pathlib import Path

from baton_assets.privacy.terms import Tier
from baton_models.support.errors import UsageError


@dataclass(frozen=True)
class Request:
    tier: Tier = "public"
    out: Path | None = None
    """By default a folder in the home's releases/."""
    creators: tuple[str, ...] = ()
    recipient: str | None = None
    purpose: str | None = None
    identity_check: str | None = None
    routes: tuple[str, ...] = ()
    """Empty for all of the version's."""
    video: bool = False
    """Add blurred road video to the public tier."""
    patches: Path | None = None
    sign_off: str | None = None

    def __post_init__(self) -> None:
        named = {"--recipient": self.recipient, "--purpose": self.purpose}
        if self.tier == "restricted":
            named["--identity-check"] = self.identity_check
        if self.tier == "public":
            if self.recipient or self.purpose or self.identity_check or self.routes:
                raise UsageError(
                    "the public tier is the whole version, for everyone: for one request, use --tier derived"
                )
            if (self.patches or self.sign_off) and not self.video:
                raise UsageError("--patches and --sign-off are for video, and the public tier has none without --video")
        elif missing := [option for option, text in named.items() if not (text or "").strip()]:
            raise UsageError(f"the {self.tier} tier is logged, and needs {' and '.join(missing)}")
        if not all(name.strip() for name in self.creators):
            raise UsageError("a --creator is empty")

    @property
    def needs_sign_off(self) -> bool:
        return self.tier != "public" or self.video
