"""A small collection whose names look like markup, with a copy and an unreadable file."""

import shutil

from tests.support.commands import run_serially

KEYWORD = '<b>"x"&'
PHOTO = "<img src=x onerror=alert(1)>\"é'&;%41.jpg"
BROKEN = "<i>broken&amp;.jpg"


def odd_photos(collection, folder, count=6):
    folder.mkdir()
    files = sorted((collection.parent / "fish" / "images").iterdir())[:count]
    for file in files[1:]:
        shutil.copy(file, folder)
    shutil.copy(files[0], folder / PHOTO)
    shutil.copy(files[1], folder / "copy.jpg")
    (folder / BROKEN).write_text("not a photo")
    return folder


def odd_results(collection, folder, **settings):
    """Results at `folder`/results, of the photos at `folder`/photos."""
    sketch = shutil.copy(collection.parent / "fish" / "sketch.png", folder / "<u>.png")
    photos = odd_photos(collection, folder / "photos")
    run_serially(photos, folder / "results", [KEYWORD], [sketch], **settings)
    return folder / "results"
