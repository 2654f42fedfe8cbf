"""The errors that users are meant to read."""


class SalientShapeError(Exception):
    """Something stopped the work; the message says what. The command exits with 1."""


class UsageError(SalientShapeError):
    """A wrong call or setting. The command exits with 2."""


class StorageError(SalientShapeError):
    """Storage is unreachable, full or refuses access."""


class PhotoError(SalientShapeError):
    """One photo cannot be used: `status` is a short code and `cause` a sentence."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause

    def __str__(self) -> str:
        return self.cause


PASSING_STATUSES = frozenset({"unavailable"})
"""Failures that may heal by themselves, and so are tried again by the next run."""
