from hypothesis import given
from hypothesis import strategies as st

from salientshape.errors import PhotoError
from salientshape.processes.chunks import CHUNK_LOAD, chunks, unless_failed


@given(st.lists(st.integers(1, 2 * CHUNK_LOAD)))
def test_chunks_keep_the_order_and_end_once_they_are_full(loads):
    found = list(chunks(loads, float))
    assert [load for each in found for load in each] == loads
    assert all(sum(each[:-1]) < CHUNK_LOAD for each in found)
    assert all(sum(each) >= CHUNK_LOAD for each in found[:-1])


@given(st.lists(st.integers() | st.just(PhotoError("empty", "The file is empty."))))
def test_errors_stay_in_their_places(photos):
    doubled = unless_failed(lambda good: [2 * each for each in good], photos)
    assert doubled == [2 * each if isinstance(each, int) else each for each in photos]
