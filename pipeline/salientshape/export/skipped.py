"""The photos that an export leaves out, in words."""

from collections.abc import Mapping

_REASONS = {
    "irrelevant": "without the keyword's object",
    "no_mask": "with an empty mask",
    "copy": "as copies of other photos",
    "rejected": "rejected in review",
    "too_small": "as too small",
    "failed": "that could not be read",
}


def worded(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {_REASONS[reason]}" for reason, count in sorted(skipped.items()))
