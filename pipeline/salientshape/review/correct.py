"""Turn what the `correct` command and `Results.correct` are given into stored edits."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from salientshape.errors import UsageError, pick
from salientshape.export.names import keyword_folders
from salientshape.files.storage import Location, absolute
from salientshape.images.inputs import Path
from salientshape.review.edits import Edit, save_edits, working_shape
from salientshape.review.finder import Finder, Found, Photos
from salientshape.review.table import read_table
from salientshape.store.columns import each_value
from salientshape.store.corrections import Action
from salientshape.store.reader import Keywords, StoreReader
from salientshape.supervised.labels import Labels
from salientshape.supervised.truth.base import Legend, Reader, check_proportions
from salientshape.supervised.truth.masks import MaskFolder, on_grid
from salientshape_ops.types import Array, Mask


def correct(
    results: StoreReader,
    keyword: Keywords,
    actions: Mapping[Action, Sequence[str]],
    masks: Mapping[str, Path | Array],
    file: Path | None,
) -> dict[str, int]:
    """Check everything, then store it. Returns how many edits of each action were stored."""
    draft = _Draft(results, keyword)
    if file is not None:
        url = absolute(file)
        if Location(url).info() is None:
            raise UsageError(f"There is no file or folder {Location(url).url}")
        is_table = url.lower().endswith((".csv", ".tsv", ".txt"))
        (draft.add_table if is_table else draft.add_labels)(url)
    for name, mask in masks.items():
        draft.add_mask(draft.finder.find(name), mask)
    for action, names in actions.items():
        for name in names:
            draft.add(draft.finder.find(name), action)
    if not draft.edits:
        raise UsageError(
            "There is nothing to correct. Name a photo to keep or reject, or give a mask."
        )
    for name, edits in draft.edits.items():
        save_edits(results.stored(name), edits)
    return Counter(edit.action for edits in draft.edits.values() for edit in edits)


def working_mask(mask: Path | Array, shape: tuple[int, int], image: str) -> Mask:
    """`mask` is a file that is read as truth is, or an array that is not 0 on the object."""
    if isinstance(mask, str | os.PathLike):
        folder, name = posixpath.split(absolute(mask))
        if (Location(folder) / name).info() is None:
            raise UsageError(f"There is no mask {(Location(folder) / name).url}")
        return MaskFolder(Location(folder), [name], Legend()).read(name, shape).truth > 0.5
    if (array := np.asarray(mask)).ndim == 2 and array.size:
        check_proportions(f"The mask of {image!r}", array.shape, shape)
        return on_grid(array != 0, shape)
    raise UsageError(f"The mask of {image!r} must be a file, or an (H, W) array.")


class _Draft:
    """The `edits` of each keyword, before any is stored."""

    def __init__(self, results: StoreReader, keyword: Keywords) -> None:
        folders = keyword_folders(results.keywords)
        self._photos = results.each(keyword, lambda k: Photos(k, folders[k.partition.keyword]))
        self._all_keywords = results.keywords
        self._verdicts: dict[Found, Action] = {}
        self.finder = Finder(self._photos)
        self.edits: dict[str, list[Edit]] = defaultdict(list)

    def add(self, photo: Found, action: Action) -> None:
        if action in ("keep", "reject") and self._verdicts.setdefault(photo, action) != action:
            raise UsageError(f"{photo.image!r} is both kept and rejected.")
        self.edits[photo.keyword].append(Edit(photo.image, action))

    def add_mask(self, photo: Found, mask: Path | Array) -> None:
        shape = working_shape(self._photos[photo.keyword].size(photo.row))
        small = working_mask(mask, shape, photo.image)
        self.edits[photo.keyword].append(Edit(photo.image, "mask", small))

    def add_table(self, url: str) -> None:
        for row in read_table(Location(url)):
            try:
                keyword = row.keyword and pick(row.keyword, self._all_keywords)
                if keyword and keyword not in self._photos:
                    continue
                photo = self.finder.find(row.image, keyword)
                if row.mask:
                    self.add_mask(photo, absolute(row.mask, posixpath.dirname(url)))
                if row.action:
                    self.add(photo, row.action)
            except UsageError as error:
                raise UsageError(f"{row.place}: {error}") from None

    def add_labels(self, url: str) -> None:
        """A folder of masks or a COCO file. A listed photo without the object is rejected."""
        for keyword, photos in self._photos.items():
            labels = Labels(url, keyword).reader
            names = self._label_names(keyword, labels)
            for row, name in names.items():
                photo, label = photos.found(row), labels.read(name, working_shape(photos.size(row)))
                if label.shows_object and labels.outlines(name):
                    edit = Edit(photo.image, "mask", label.truth > 0.5, label.instances)
                    self.edits[keyword].append(edit)
                else:
                    self.add(photo, "keep" if label.shows_object else "reject")
        if not self.edits:
            several = " Put them in a folder per keyword, or name the keyword."
            raise UsageError(
                f"No label in {Location(url).url} is named after a stored photo."
                + several * (len(self._photos) > 1)
            )

    def _label_names(self, keyword: str, labels: Reader) -> dict[int, str]:
        """The name under which `labels` lists each photo's row: as exported, or else as stored."""
        photos = self._photos[keyword]
        names = {
            row: name for row, name in enumerate(each_value(photos.exported)) if labels.lists(name)
        }
        if len(self._photos) == 1:
            stored = enumerate(each_value(photos.images))
            return names or {row: image for row, image in stored if labels.lists(image)}
        for name in (each.partition("/")[2] for each in names.values()):
            if labels.lists(f"%/{name}"):  # No keyword has that folder, so the label names none.
                self.finder.find(name)  # Raises if several keywords have such a photo.
        return names
