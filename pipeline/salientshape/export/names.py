"""The paths of an export's files."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from salientshape.files.outputs import folded
from salientshape.store.columns import around, each_value, flags, strings

LONGEST_PART = 200  # Bytes in one part of a path; file systems allow 255, and a suffix may follow.
LINE_BREAKING = r"\x00-\x1f\x7f-\x9f\u2028\u2029"  # Characters that would break a list of files.

# What some file system forbids, hides or trims; and %, so that no two keywords end up alike.
_UNSAFE = re.compile(rf'[%/\\:*?"<>|{LINE_BREAKING}]|^[. ]|[. ]$')
_NOT_PLAIN = re.compile(r"[^a-z0-9]")
# On the bytes of a name without its scheme: all that `_relative` might change, and a leading dot.
_UNUSUAL = (
    r'[\x00-\x1f\x7f\\:*?"<>|]|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|(^|/)([./]|$)|\./'
    rf"|[^/]{{{LONGEST_PART + 1}}}"
)


def keyword_folders(keywords: Sequence[str], reserved: str | None = None) -> dict[str, str]:
    """Each keyword's folder: the keyword itself, with only what is unsafe percent-encoded.

    Of keywords that some disks cannot tell apart, such as é and É, all but a-z and 0-9 is encoded.
    """
    alike = Counter(map(folded, keywords))
    folders = (
        (_UNSAFE if alike[folded(keyword)] == 1 else _NOT_PLAIN).sub(_encoded, keyword)
        for keyword in keywords
    )
    names = (_avoiding(f"{folder}/", reserved)[:-1] for folder in folders)
    return dict(zip(keywords, names, strict=True))


def photo_stems(folder: str, images: pa.Array, reserved: str | None) -> pa.Array:
    """Give it all of a keyword's photos, so that a photo's path is the same in every export."""
    stems = _distinct_stems(images, by_name=True)
    if reserved:
        is_suspect = pc.match_substring_regex(stems, f"(^|/){reserved}_*/")
        stems = _amended(stems, is_suspect, stems, lambda stem: _avoiding(stem, reserved))
    return pc.binary_join_element_wise(folder, stems, "/")


def output_names(images: Sequence[str], suffix: str) -> list[str]:
    """A relative path for each photo: its own, with `suffix`. No two are alike, in any case.

    `a.jpg` beside `a.png` gives `a.jpg.png` and `a.png.png`; what still clashes is numbered.
    """
    return [stem + suffix for stem in each_value(_distinct_stems(strings(images), by_name=False))]


def _distinct_stems(images: pa.Array, by_name: bool) -> pa.Array:
    """Names that clash are numbered in their order, or `by_name`. Few go through Python."""
    stems = _stems(images)
    keys = _amended(pc.ascii_lower(stems), pc.invert(pc.string_is_ascii(stems)), stems, folded)
    numbers = np.asarray(keys.dictionary_encode().indices)
    if not (clashes := np.bincount(numbers)[numbers] > 1).any():
        return stems
    clashing = images.filter(clashes)
    order = pc.sort_indices(clashing) if by_name else np.arange(len(clashing))
    paths = strings(map(_relative, each_value(clashing.take(order))))
    told_apart = strings(_told_apart(paths, keys.filter(~clashes)))
    return pc.replace_with_mask(stems, clashes, told_apart.take(np.argsort(order)))


def _stems(images: pa.Array) -> pa.Array:
    paths = around(images, "://")[1]
    before, suffixes = around(paths, ".", last=True)
    stems = pc.if_else(pc.match_substring(suffixes, "/"), paths, before)
    is_unusual = pc.match_substring_regex(paths.view(pa.binary()), _UNUSUAL)
    return _amended(stems, is_unusual, images, lambda each: posixpath.splitext(_relative(each))[0])


def _amended(
    values: pa.Array, where: pa.Array, inputs: pa.Array, function: Callable[[str], str]
) -> pa.Array:
    """`values`, with the `function` of the `inputs` in their place `where` a condition holds."""
    if not (chosen := flags(where)).any():
        return values
    return pc.replace_with_mask(values, where, strings(map(function, each_value(inputs, chosen))))


def _told_apart(paths: pa.Array, others: pa.Array) -> Iterator[str]:
    """Each path, with a number if it folds to an earlier one or to one of the `others`."""
    keys = strings(map(folded, each_value(paths)))
    unnumbered = around(others, "-", last=True)[0]
    is_near = pc.or_(pc.is_in(others, keys), pc.is_in(unnumbered, keys))
    taken, numbers = set(others.filter(is_near).to_pylist()), Counter[str]()
    for path in each_value(paths):
        stem = path
        while folded(stem) in taken:
            numbers[path] += 1
            stem = f"{path}-{numbers[path] + 1}"
        taken.add(folded(stem))
        yield stem


def _relative(image: str) -> str:
    """A URL or an archive member's name as a path that stays inside the output folder."""
    if "://" in image:
        image = re.sub(r'[:*"<>|]', "_", image.partition("://")[2].partition("?")[0])
    image = re.sub(f"[{LINE_BREAKING}]", "_", image)
    parts = [part for part in re.split(r"[/\\]", image) if part not in ("", ".", "..")]
    *folders, name = parts or ["_"]
    # Windows drops a folder's last dot, and some YOLO readers take any ./ for the list's folder.
    folders = [re.sub(r"\.$", "_", folder) for folder in folders]
    stem, suffix = posixpath.splitext(name)
    return "/".join([*map(_shortened, folders), _shortened(stem) + suffix[:16]])


def _shortened(part: str) -> str:
    return part.encode()[:LONGEST_PART].decode(errors="ignore")


def _encoded(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def _avoiding(path: str, reserved: str | None) -> str:
    """A folder called images becomes images_, and images_ becomes images__."""
    return re.sub(rf"(?<![^/])({reserved}_*)/", r"\1_/", path) if reserved else path
