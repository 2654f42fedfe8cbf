import os

import numpy as np
import pytest

from salientshape import UsageError, cut
from salientshape.export.cutters import make_cutter
from salientshape.export.segment import segment_files
from salientshape.files.outputs import refuse_foreign_file
from salientshape.files.storage import Location
from salientshape.images.encoding import decode_grey, encode_photo
from salientshape_ops.scaling import resized
from tests.pipeline.sources.support import serving
from tests.support.commands import cli, run_serially
from tests.support.discs import iou
from tests.support.scenes import coverage, files_in, pixels, save, side_by_side


def segment(inputs, out, **options):
    return list(segment_files([*map(str, inputs)], str(out), make_cutter(**options)))


def test_the_command_writes_each_mask_upright_at_its_photos_size(tmp_path, out):
    truth = {
        "in/sub/large.jpg": ("sub/large.png", coverage(1100, 700)),
        "in/sideways.jpg": ("sideways.png", coverage(500, 900, [(0.55, 0.35, 0.3)])),
        "in/twin.jpg": ("twin.jpg.png", coverage(200, 150)),
        "in/twin.png": ("twin.png.png", coverage(150, 200)),
        "elsewhere/twin.jpg": ("twin.jpg-2.png", coverage(160, 160)),
    }
    for name, (_, covered) in truth.items():
        save(tmp_path / name, covered, "sideways" in name)
    (tmp_path / "in/broken.jpg").write_text("no photo")
    inputs = (tmp_path / name for name in ("in", "elsewhere/twin.jpg", "in/twin.png"))
    done = cli("segment", *inputs, "--out", out, "--workers", 2)
    assert "broken.jpg: not_image" in done.stderr and "5 masks" in done.stdout
    assert files_in(out) == {name for name, _ in truth.values()}
    for name, covered in truth.values():
        assert set(np.unique(pixels(out / name))) == {0, 255}
        assert iou(pixels(out / name) > 0, covered > 0.5) > 0.95, name


def test_no_mask_at_all_is_a_failure(tmp_path, out):
    (tmp_path / "empty.jpg").touch()
    cli("segment", tmp_path / "empty.jpg", "--out", out, status=1)
    with pytest.raises(UsageError, match="no photo"):
        segment([tmp_path / "missing.jpg"], out)


def test_own_masks_are_replaced_and_never_taken_for_photos(tmp_path):
    save(tmp_path / "a.jpg", coverage(200, 150))
    for _ in range(2):
        segment([tmp_path], tmp_path / "masks")
    assert files_in(tmp_path) == {"a.jpg", "masks/a.png"}


def test_a_photo_is_never_overwritten_by_its_mask(tmp_path):
    before = save(tmp_path / "a.png", coverage(200, 150)).read_bytes()
    with pytest.raises(UsageError, match="not made by salientshape"):
        segment([tmp_path / "a.png"], tmp_path)
    assert (tmp_path / "a.png").read_bytes() == before


def test_only_the_masks_own_folders_are_listed(tmp_path, out, monkeypatch):
    photo, listed = save(tmp_path / "a.jpg", coverage(200, 150)), []
    (out / "other").mkdir(parents=True)
    monkeypatch.setattr("salientshape.export.ledger.scan", lambda at: listed.append(at.path) or ())
    segment([photo], out)
    assert listed == [str(out)]


def test_a_file_that_merely_names_the_program_is_not_its_own(tmp_path):
    (tmp_path / "job.py").write_text("import salientshape")
    with pytest.raises(UsageError, match="not made by salientshape"):
        refuse_foreign_file(Location(str(tmp_path / "job.py")))


def test_a_lone_photo_whose_name_is_not_utf8_is_read(tmp_path, out):
    segment([save(tmp_path / os.fsdecode(b"caf\xe9.jpg"), coverage(200, 150))], out)
    assert len(files_in(out)) == 1


def test_listed_photos_that_differ_only_in_a_key_each_get_an_outcome(tmp_path, out):
    with serving() as server:
        (tmp_path / "a.txt").write_text(f"{server.url}/a?key=1\n{server.url}/a?key=2\n")
        outcomes = segment([tmp_path / "a.txt"], out)
    assert [each.failure.status for each in outcomes] == ["blocked"] * 2


def test_a_stored_prior_gives_the_runs_own_group_cut(results, collection):
    stored = results.stored("fish")
    images = stored.objects(["image"])["image"].to_pylist()[:3]
    first, last = (stored.cuts(number, images, ["saliency"]) for number in (0, stored.last_round))
    for image, *rows in zip(images, first, last, strict=True):
        found = cut(collection.parent / "fish/images" / image, prior=results, keyword="fish")
        before, after = (resized(decode_grey(row["saliency"]), found.mask.shape) for row in rows)
        assert (found.saliency == after).all() and (found.saliency != before).any()


def test_a_stored_prior_mostly_picks_its_object_of_two(results, tmp_path, out):
    """The two are painted alike, so the prior is undecided about some of the starfish."""
    pairs = {tmp_path / f"{seed}.jpg": side_by_side("fish", "starfish", seed) for seed in range(9)}
    for file, (photo, _, _) in pairs.items():
        file.write_bytes(encode_photo(photo))
    segment(pairs, out, prior=results.store.root.url, keyword="fish")
    alone = [iou(cut(file).mask, fish) for file, (_, fish, _) in pairs.items()]
    led = [iou(pixels(out / f"{file.stem}.png") > 0, fish) for file, (_, fish, _) in pairs.items()]
    assert np.median(alone) < 0.6 and np.mean(led) > np.mean(alone) + 0.2


def test_a_prior_must_be_there_and_be_one(results, photos, out):
    with pytest.raises(UsageError, match="which keyword"):
        make_cutter(prior=results)
    with pytest.raises(UsageError, match="give the results"):
        make_cutter(keyword="fish")
    run_serially(photos, out, rounds=0)
    with pytest.raises(UsageError, match="has no prior"):
        make_cutter(prior=out)
