"""Fit the summaries that sketches suggest: `python -m benchmarks.fit_expectation DATA`.

It reads DATA/train alone, and must be run again when the backbone or the spaces change.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.fit_ordinary import balanced_photos, features_of, read_labelled, save
from salientshape_ops.ranking.expectation import centred_in_square, silhouette_features
from salientshape_ops.scaling import frame
from salientshape_ops.shape.ink import outlines, painted
from salientshape_ops.types import Mask

PER_CLASS, DOODLES = 8, 2  # The second is per photo.
ONE_PIECE, MOST_CROPPED = 0.9, 0.05  # Shares of the mask, and of the photo's frame.
RIDGE = 7e-4  # Precision on the benchmark's drawings is flat from a third of this to thrice.


def whole_object(mask: Mask) -> Mask | None:
    """The mask without holes, if it is one piece that the photo does not crop."""
    pixels = mask.view(np.uint8)
    if not mask.any() or mask[frame(mask.shape)].mean() > MOST_CROPPED:
        return None
    filled = painted([max(outlines(pixels), key=cv2.contourArea)], pixels) > 0
    return filled if mask[filled].sum() >= ONE_PIECE * mask.sum() else None


def doodle(mask: Mask, random: np.random.Generator) -> Mask:
    """The mask as a person might draw it: bent, stretched, rounded and a little too thick."""
    picture = centred_in_square(mask, 160, 0.7)
    y, x = (
        grid + cv2.resize(random.normal(0, 4, (5, 5)), picture.shape, interpolation=cv2.INTER_CUBIC)
        for grid in np.indices(picture.shape)
    )
    picture = cv2.remap(picture, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    picture = cv2.resize(picture, None, fx=2 * random.lognormal(0, 0.12), fy=2)
    picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(1, 4))
    return picture > random.uniform(0.25, 0.5) * picture.max()


def main(train: Path) -> None:
    random, seen, summaries = np.random.default_rng(0), [], []
    for photo, mask in map(read_labelled, balanced_photos(train, PER_CLASS)):
        if (shape := whole_object(mask)) is not None:
            summaries += [features_of(photo).summary] * DOODLES
            sides = (shape[:, :: (-1) ** turn] for turn in range(DOODLES))
            seen += [silhouette_features(doodle(each, random)) for each in sides]
    mean = np.mean(seen, axis=0)
    centred = (seen - mean).astype(float)
    gram = centred.T @ centred + RIDGE * len(seen) * np.eye(len(mean))
    slopes = np.linalg.solve(gram, centred.T @ np.array(summaries, float))
    save("ranking/expectation", mean=mean, slopes=slopes.astype(np.float16))


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "train")
