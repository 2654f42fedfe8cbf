import posixpath
from collections import Counter

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from salientshape.export.names import _relative, keyword_folders, output_names, photo_stems
from salientshape.files.outputs import folded

PIECES = [*"aA./\\:?\n\x85\u2028éÉ", "e\u0301", ".jpg", ".png", "-2", "https://", "b/", "é" * 99]
NAMES = st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), unique=True)


def one_by_one(images):
    """The naming rule, with no short cut for ordinary names."""
    paths = [*map(_relative, images)]
    stems = [posixpath.splitext(path)[0] for path in paths]
    counts = Counter(map(folded, stems))
    taken = {stem for stem, count in counts.items() if count == 1}
    for path, stem in zip(paths, stems, strict=True):
        if counts[folded(stem)] > 1:
            choices = (path, *(f"{path}-{number}" for number in range(2, 2 * len(paths) + 2)))
            stem = next(each for each in choices if folded(each) not in taken)
            taken.add(folded(stem))
        yield stem


def test_names_differ_in_any_case_and_stay_inside():
    images = ["A.jpg", "a.JPG", "../../up.jpg", "https://host:1/b/c.jpg?size=2", "a.jpg-2.png"]
    names = ["A.jpg.png", "a.JPG-3.png", "up.png", "host_1/b/c.png", "a.jpg-2.png"]
    assert output_names(images, ".png") == names


@settings(max_examples=300)
@given(NAMES)
def test_a_photos_name_follows_the_rule_whatever_its_rank(images):
    expected = dict(zip(sorted(images), one_by_one(sorted(images)), strict=True))
    stems = photo_stems("k", pa.array(images, pa.string()), None).to_pylist()
    assert stems == [f"k/{expected[each]}" for each in images]


def test_plain_keywords_keep_their_name():
    plain = ["coffee mug", "café", "747", "dog's toy", "狗", "v1.2"]
    assert [*keyword_folders(plain).values()] == plain


@given(st.sets(st.text("aA./\\% 2EFéÉ\u0301e:", min_size=1, max_size=3), max_size=30))
def test_keyword_folders_are_single_visible_and_distinct(keywords):
    folders = keyword_folders([*keywords]).values()
    assert len({*map(folded, folders)}) == len(keywords)
    assert not any({"/", "\\", ":"} & {*each} or each != each.strip(". ") for each in folders)
