"""Each photo's outcome, and the reason for it in sentences."""

from typing import Any

from salientshape.store.kept import REASONS

_PRUNED = {
    "doubt": "it may not show the keyword",
    "scene_complexity": "its scene is among the most cluttered",
    "imprecise_cut": "its cut is among the least precise",
    "incompleteness": "the edge of the photo seems to cut its object off",
    "circularity": "its roundness is among the furthest from the sketch's",
    "solidity": "its indentations are among the least like the sketch's",
    "fourier": "its outline is among the least like the sketch's",
}


def outcome(reason: str | None) -> str:
    """Kept, dropped, copy or failed, for a key of `REASONS` or None."""
    return "kept" if reason is None else reason if reason in ("copy", "failed") else "dropped"


def explanation(row: dict[str, Any], original: str, changing: bool) -> str:
    """`original` names the best copy of the row's picture. The next run turns a `changing` one."""
    if changing and row["reason"]:
        return "It is dropped now, but after the corrections the next run will keep it."
    if changing:
        return "It is kept now, but after the corrections the next run will drop it."
    if row["reason"] == "failed":
        return f"It could not be used. {row['error']}"
    if row["reason"] == "copy":
        return f"It is left out as a copy of {original}."
    if row["reason"]:
        return REASONS[row["reason"]]
    if row["verdict"]:
        return "A person kept it."
    if cause := _PRUNED.get(row["dropped_by"]):
        return f"It is kept. The prior does not learn from it, because {cause}."
    return "It is kept, because it shows the keyword."
