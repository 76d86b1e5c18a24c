"""The steps that follow any change to a corpus. Every command and every job calls this, so that none can skip one."""

from functools import partial

from baton_assets.features.attaching import attach
from baton_assets.home.contributors import note_owners_changed, owners_changed
from baton_assets.home.folder import Home
from baton_assets.versions.building import Stage, build
from baton_assets.versions.errata import plan_patch, tied_versions
from baton_assets.withdrawal.finishing import after_withdrawals, finish_withdrawals

_TIED = "Devices in different parts turned out to be one person's, so the newer routes leave the scheme."


def settle(home: Home) -> list[str]:
    """Finish the erasures, and patch each version in which one person is now in two parts. Give the new patches."""
    finish_withdrawals(home)
    patches = []
    if owners_changed(home):
        with home.lock("errata"):
            for base in tied_versions(home):
                patches.append(plan_patch(home, base, _TIED, {}))
                after_withdrawals(home, partial(build, home, patches[-1], Stage.PUBLISH))
                attach(home, patches[-1])
            with home.ledger.transaction():
                note_owners_changed(home, bool(tied_versions(home)))
    return patches
