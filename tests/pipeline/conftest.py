import shutil

import pytest


@pytest.fixture
def photos(collection, tmp_path):
    """A folder `fish` of 12 photos that a test may change."""
    folder = tmp_path / "fish"
    folder.mkdir()
    for file in sorted((collection.parent / "fish/images").iterdir())[:12]:
        shutil.copy(file, folder)
    return folder


@pytest.fixture
def sketch(collection):
    return collection.parent / "fish/sketch.png"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
