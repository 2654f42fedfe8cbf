"""The errors that users are meant to read."""

import difflib
import unicodedata
from collections.abc import Sequence

LARGEST_LOSS = 0.25
"""The share of a keyword's photos that a run or an export may remove without `--allow-shrink`."""


class SalientShapeError(Exception):
    """Something stopped the work; the message says what. The command exits with 1."""


class UsageError(SalientShapeError):
    """A wrong call or setting. The command exits with 2."""


class StorageError(SalientShapeError):
    """Storage is unreachable, full or refuses access."""


class ShrinkError(SalientShapeError):
    """A run would remove many of a keyword's stored photos, and was not told to."""


class PhotoError(SalientShapeError):
    """One photo cannot be used: `status` is a short code and `cause` a sentence."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause

    def __str__(self) -> str:
        return self.cause


class ExportError(SalientShapeError):
    """Too many photos could not be exported. `failures` has the error of each, by its URL."""

    def __init__(self, message: str, failures: dict[str, PhotoError]) -> None:
        super().__init__(message, failures)
        self.failures = failures

    def __str__(self) -> str:
        return self.args[0]


class ThrottledError(PhotoError):
    """A photo's host has asked for a pause, of which `seconds` are left.

    It has served nothing `since` that time on this process's monotonic clock.
    """

    def __init__(self, seconds: float, since: float) -> None:
        super().__init__("unavailable", "The server went on throttling requests, or ignoring them.")
        self.seconds, self.since = seconds, since


PASSING_STATUSES = frozenset({"unavailable"})
"""Failures that may heal by themselves, and so are tried again by the next run."""


def suggestion(wrong: str, choices: Sequence[str]) -> str:
    """The likely fix for a name that is not among `choices`."""
    lowered = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(wrong.lower(), lowered, 1):
        return f"Did you mean {lowered[near[0]]!r}?"
    return f"Choose from {', '.join(map(repr, choices[:20]))}{', …' * (len(choices) > 20)}."


def pick(keyword: str, known: Sequence[str]) -> str:
    """The one of `known` that the user means, however its accents are encoded."""
    if keyword in known:
        return keyword
    for each in known:
        if unicodedata.normalize("NFC", each) == unicodedata.normalize("NFC", keyword):
            return each
    raise UsageError(f"There is no keyword {keyword!r}. {suggestion(keyword, known)}")
