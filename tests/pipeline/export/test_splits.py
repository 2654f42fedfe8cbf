import hashlib
from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from salientshape.export.options import SPLITS
from salientshape.export.splits import DEFAULT_SHARES, assign_splits
from salientshape.files import manifest

THREE = {"train": 0.8, "val": 0.1, "test": 0.1}
NOTHING = manifest.SPLITS.empty_table()


def picture(name, keywords="a", copies=()):
    return [hashlib.sha256(str(each).encode()).hexdigest() for each in (name, *copies)], keywords


def assign(pictures, shares=DEFAULT_SHARES, earlier=NOTHING):
    """Each picture's split, and what the folder remembers."""
    files = pa.array([file for own, _ in pictures for file in own], pa.string())
    owners = np.array([at for at, (own, _) in enumerate(pictures) for _ in own], int)
    labels = [(at, "abc".index(each)) for at, (_, own) in enumerate(pictures) for each in own]
    found, remembered = assign_splits(
        files, owners, np.array(labels, int).reshape(-1, 2), shares, earlier
    )
    return [SPLITS[each] for each in found], remembered


def test_the_shares_are_met_and_no_photo_depends_on_the_others():
    pictures = [*map(picture, range(5000))]
    two = assign(pictures)[0]
    assert 450 < Counter(two)["val"] < 550
    assert assign(pictures[:300])[0] == two[:300]
    three = assign(pictures, THREE)[0]
    assert 450 < Counter(three)["test"] < 550
    assert [each == "val" for each in three] == [each == "val" for each in two]


@given(st.lists(st.sampled_from("abc"), max_size=30), st.integers(0, 30), st.integers())
def test_each_class_fills_the_splits_in_order_and_a_folder_remembers(keywords, first, seed):
    pictures = [picture((seed, at), keyword) for at, keyword in enumerate(keywords)]
    before, remembered = assign(pictures[:first], THREE)
    after = assign(pictures, THREE, remembered)[0]
    assert after[:first] == before
    for keyword, count in Counter(keywords).items():
        own = {split for split, each in zip(after, keywords, strict=True) if each == keyword}
        assert own == {*[*THREE][:count]}


def test_a_photo_with_two_labels_counts_for_both():
    keywords = ["ab", "ab", "a", "b"]
    splits = assign([picture(*each) for each in enumerate(keywords)])[0]
    found = {(each, split) for own, split in zip(keywords, splits, strict=True) for each in own}
    assert len(found) == 4


def test_a_better_copy_inherits_the_split_even_after_an_export_without_it():
    before, remembered = assign([*map(picture, range(200))])
    remembered = assign([picture("another")], earlier=remembered)[1]
    better = [picture(f"larger {at}", copies=[at]) for at in range(200)]
    assert assign(better, earlier=remembered)[0] == before != assign(better)[0]
