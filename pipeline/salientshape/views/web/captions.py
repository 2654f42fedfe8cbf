"""Short names that tell a keyword's photos apart, for cards and for downloaded files."""

import posixpath
import re
from collections.abc import Iterable
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from salientshape.export.names import output_names

ENDINGS_AT_ONCE = 60  # In one pattern, whose size Arrow limits.
MOST_NAMESAKES = 1000  # Whose files' names are kept apart. Beyond that, the browser numbers them.


def captions(images: pa.ChunkedArray, indices: Iterable[int]) -> dict[int, str]:
    """These photos' file names, each after as many of its folders as make it unique in `images`."""
    wanted = {index: images[index].as_py() for index in indices}
    names: dict[str, str] = {}
    left = [*wanted.values()]
    for start in range(0, len(left), ENDINGS_AT_ONCE):
        names |= _unique_endings(images, left[start : start + ENDINGS_AT_ONCE])
    return {index: names.get(image, image) for index, image in wanted.items()}


def download_name(keyword: str, images: pa.ChunkedArray, index: int) -> str:
    """A PNG file name from the photo's caption, unlike those of the photos with the same stem."""
    stem = posixpath.splitext(posixpath.basename(images[index].as_py()))[0]
    alike = pc.match_substring_regex(
        images, rf"(^|/){_literal(stem)}(\.[^/.]*)?$", ignore_case=True
    )
    indices = sorted({index, *pc.indices_nonzero(alike)[:MOST_NAMESAKES].to_pylist()})
    names = captions(images.take(indices), range(len(indices))).values()
    files = output_names([re.sub(r"[/\\]", "_", f"{keyword}_{name}") for name in names], ".png")
    return files[indices.index(index)]


def _unique_endings(images: pa.ChunkedArray, wanted: list[str]) -> dict[str, str]:
    """Each round takes one more folder, and looks only at the names that matched the last."""
    names = {}
    parts = {image: re.findall("[^/]+/*", image.split("://", 1)[-1]) for image in wanted}
    depth = 1
    while endings := {k: "".join(each[-depth:]) for k, each in parts.items() if len(each) >= depth}:
        choices = "|".join(map(_literal, set(endings.values())))
        images = images.filter(pc.match_substring_regex(images, f"(^|/)({choices})$"))
        found = pc.extract_regex(images, f"(?P<ending>{'[^/]+/+' * (depth - 1)}[^/]+/*)$")
        counts = pc.value_counts(pc.struct_field(found, 0))
        unique = {each["values"] for each in counts.to_pylist() if each["counts"] == 1}
        for image, ending in endings.items():
            if ending in unique:
                names[image] = unquote(ending) if "://" in image else ending
                del parts[image]
        depth += 1
    return names


def _literal(text: str) -> str:
    """A pattern for Arrow's regular expressions that matches just this text."""
    return re.sub(r"[^0-9A-Za-z]", lambda found: rf"\x{{{ord(found[0]):x}}}", text)
