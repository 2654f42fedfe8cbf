"""Near-duplicates, through whole runs."""

import shutil
from random import Random

from PIL import Image

from salientshape.results import Results
from tests.support import copies
from tests.support.app import live_relevance
from tests.support.commands import run_serially


def test_copies_are_linked_to_the_best_one_and_sway_nothing(photos, tmp_path):
    run_serially(photos, tmp_path / "before")
    before = Results(tmp_path / "before")
    ranked = before.objects()["image"].to_pylist()
    random, made = Random(0), {}
    # Enough copies of the least likely photo to take the keyword over, if they counted.
    for original in (ranked[0], *[ranked[-1]] * 5):
        for change in (copies.resized, copies.cropped, copies.framed):
            with Image.open(photos / original) as image:
                smaller = change(image, random).reduce(2)
            made[name := f"!{len(made)}.jpg"] = original
            (photos / name).write_bytes(copies.saved(smaller))
    shutil.copy(photos / "!0.jpg", photos / "same.jpg")
    run_serially(photos, tmp_path / "after", batch_size=7)

    after = Results(tmp_path / "after")
    rows = {row["image"]: row for row in after.objects().to_pylist()}
    links = {name: row["near_duplicate_of"] for name, row in rows.items()}
    assert links == dict.fromkeys(ranked) | made | {"same.jpg": ranked[0]}
    assert rows["same.jpg"]["duplicate_of"] == "!0.jpg" and rows["!0.jpg"]["duplicate_of"] is None
    assert all(row["fingerprint"] for row in rows.values())
    assert not any(rows[name]["kept"] for name in made)

    assert [name for name in rows if name in ranked] == ranked
    for row in before.objects().to_pylist():
        assert all(rows[row["image"]][name] == row[name] for name in ("mask", "relevance", "kept"))
    assert after.stored("fish").exemplars() == before.stored("fish").exemplars()
    shows = [row["has_object"] for row in rows.values()]
    assert shows[:-1] == sorted(shows[:-1], reverse=True)
    live = live_relevance(after, "fish", {})
    assert all(abs(live[name] - row["relevance"]) < 1e-5 for name, row in rows.items())
