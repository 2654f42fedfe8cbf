"""Draw the README's picture: scikit-image's sample photos, and their default cut-outs."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import salientshape

HEIGHT, GAP, SQUARE = 210, 6, 10


def panel(photo: np.ndarray) -> Image.Image:
    rows, columns = np.indices(photo.shape[:2]) * HEIGHT // (len(photo) * SQUARE)
    board = Image.fromarray(np.where((rows + columns) % 2, 255, 225).astype(np.uint8))
    cutout = Image.alpha_composite(
        board.convert("RGBA"), Image.fromarray(salientshape.cut(photo).cutout)
    )
    size = photo.shape[1] * HEIGHT // len(photo), HEIGHT
    both = Image.new("RGB", (size[0] + GAP, 2 * HEIGHT + GAP), "white")
    both.paste(Image.fromarray(photo).resize(size, Image.Resampling.LANCZOS))
    both.paste(cutout.resize(size, Image.Resampling.LANCZOS), (0, HEIGHT + GAP))
    return both


if __name__ == "__main__":
    photos = data.astronaut(), data.coffee(), data.camera(), data.chelsea(), data.rocket()
    sheet = np.hstack([panel(each) for each in photos])[:, :-GAP]
    Image.fromarray(sheet).save(Path(__file__).with_suffix(".jpg"), quality=88)
