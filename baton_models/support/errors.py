"""The errors that a user can act on. The command line prints their message and no traceback."""


class BatonError(Exception):
    """Something failed for a stated reason (exit 1)."""


class UsageError(BatonError, ValueError):
    """The call itself is wrong: an unknown name, or a combination that the protocol refuses (exit 2)."""
