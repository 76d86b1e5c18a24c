"""Carrying out the withdrawals that the ledger holds. Whatever cuts one off, the next command finishes it."""

from collections.abc import Callable
from typing import TypeVar

from baton_assets.home.contributors import owners_changed
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import Withdrawn, inbox_due, last_notice, withdrawals_pending
from baton_assets.withdrawal.notice import own_notice_digest
from baton_assets.withdrawal.revisions import lagging

Result = TypeVar("Result")


def erasure_due(home: Home) -> bool:
    return bool(
        withdrawals_pending(home) or inbox_due(home) or lagging(home) or own_notice_digest(home) != last_notice(home)
    )


def is_unsettled(home: Home) -> bool:
    """Whether `settling.settle` has work. Asking here loads none of what that work needs."""
    return erasure_due(home) or owners_changed(home)


def finish_withdrawals(home: Home) -> None:
    """Call it before anything is served, and never inside `home.writing()`."""
    if erasure_due(home):
        # Erasing needs most of Baton, and every command comes by here, so it is loaded only when there is work.
        from baton_assets.withdrawal.erasure import erase_all_due

        with home.erasing():
            erase_all_due(home)


def after_withdrawals(home: Home, work: Callable[[], Result]) -> Result:
    """Do the work with no withdrawal half done, and begin it anew if one gets in its way."""
    while True:
        finish_withdrawals(home)
        try:
            return work()
        except Withdrawn:
            continue
