"""Photos of any size whose object is known exactly."""

import numpy as np
from PIL import ExifTags, Image

from salientshape.demo import painting

RED, GREEN = (220, 40, 40), (60, 130, 70)


def coverage(width, height, discs=((0.4, 0.45, 0.25),), hole=0.0):
    """The share of each pixel that `discs` cover: x, y and radius, as shares of the sides."""
    y, x = np.ogrid[:height, :width]
    covered = np.zeros((height, width), np.float32)
    for across, down, radius in discs:
        away = np.hypot(x - np.float32(across * width), y - np.float32(down * height))
        radius *= min(width, height)
        covered += np.clip(np.minimum(radius - away, away - hole * radius + (not hole)) + 0.5, 0, 1)
    return covered


def scene(covered, color=RED, ground=GREEN):
    alpha = covered[..., None]
    return np.rint(alpha * np.float32(color) + (1 - alpha) * np.float32(ground)).astype(np.uint8)


def save(file, covered, sideways=False, **options):
    """A `sideways` file holds turned pixels, and the tag that sets them upright."""
    file.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(scene(covered))
    exif = Image.Exif()
    if sideways:
        image, exif[ExifTags.Base.Orientation] = image.transpose(Image.Transpose.ROTATE_90), 6
    image.save(file, exif=exif, quality=95, **options)
    return file


def pixels(file):
    with Image.open(file) as image:
        return np.array(image)


def files_in(folder):
    """The relative paths of all files that are not hidden."""
    found = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix() for file in found}


def side_by_side(one, other, seed=1):
    """A demo photo that shows the objects of two keywords, and their two masks."""
    (left, first), (right, second) = (
        painting.photo(keyword, True, np.random.default_rng(seed)) for keyword in (one, other)
    )
    photo = np.hstack([left, np.where(second[..., None], right, left[:, -1:])])
    masks = np.hstack([first, first & False]), np.hstack([first & False, second])
    return np.ascontiguousarray(photo[::2, ::2]), *(each[::2, ::2] for each in masks)
