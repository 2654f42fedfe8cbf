"""Give back what a round should not take from an object: its thin parts, and patches within it.

A prior is too coarse to see a leg or a tusk, and it may not know a car's grille or the picture on
a mug. A rider or a bystander is different: thick, and mostly bordered by the background.
"""

import cv2
import numpy as np

from salientshape_ops.scaling import resized
from salientshape_ops.types import Array

# A lost part is restored if more than this share of its border is with what stays, unless the
# prior's log-odds there are mostly below FOREIGN, as for a person in front of a bus.
ENCLOSED, FOREIGN = 0.5, -2.5
SURROUNDED = 0.65  # From this share on it is restored whatever the prior says, like a mug's print.
NEIGHBOURS = np.ones((3, 3), np.uint8)  # A part that has no room for this square is thin.


def restored(first: Array, refined: Array, evidence: Array) -> Array:
    """The `refined` log-odds, with the `first` ones back on the parts that were wrongly lost."""
    kept, lost = refined > 0, (first > 0) & (refined <= 0)
    count, parts = cv2.connectedComponents(lost.view(np.uint8))
    pixels = np.flatnonzero(lost)
    owners = parts.take(pixels)

    def totals(values: Array) -> Array:
        return np.bincount(owners, values.take(pixels), count)

    inner, outer = (
        totals(cv2.dilate(each.view(np.uint8), NEIGHBOURS)) for each in (kept, ~kept & ~lost)
    )
    is_thin = totals(cv2.erode(lost.view(np.uint8), NEIGHBOURS)) == 0
    is_enclosed = inner > ENCLOSED * (inner + outer)
    is_foreign = totals(resized(evidence, lost.shape) < FOREIGN) > totals(lost) / 2
    is_surrounded = inner > SURROUNDED * (inner + outer)
    chosen = (inner > 0) & (is_thin | is_surrounded | (is_enclosed & ~is_foreign))
    wronged = np.zeros_like(lost)
    wronged.put(pixels, chosen.take(owners))
    around = cv2.dilate(wronged.view(np.uint8), NEIGHBOURS).view(bool)
    return np.where(around, np.maximum(first, refined), refined)
