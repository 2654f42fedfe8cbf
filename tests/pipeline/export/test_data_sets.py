"""COCO and YOLO exports, as the stock loaders read them."""

import csv
import io
import json

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps
from pycocotools.coco import COCO

from salientshape import Results, SalientShapeError
from salientshape.export.base import Sample
from salientshape.export.classes import class_names
from salientshape.export.credits import site
from salientshape.export.formats import export_format
from salientshape.export.images import without_metadata
from salientshape.images.encoding import encode_mask
from tests.pipeline.export.support import contents, images, rewrite
from tests.support.commands import cli, run_serially
from tests.support.discs import iou
from tests.support.loaders import READERS, filled_as_coco, photos_in
from tests.support.scenes import coverage, files_in, pixels, save, scene

each_format = pytest.mark.parametrize("format", READERS)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@each_format
def test_by_default_the_kept_photos_are_split_with_every_class_in_each(results, out, format):
    done = results.export(out, format)
    splits = READERS[format](out)
    kept = results.sql("SELECT keyword || '/' || image AS path FROM objects WHERE kept")["path"]
    assert sorted([*splits["train"], *splits["val"]]) == sorted(kept.to_pylist())
    assert done.splits == {name: len(photos) for name, photos in splits.items()}
    assert done.photos + sum(done.skipped.values()) == 120 > done.photos and not done.doubtful
    assert len(splits["val"]) < len(splits["train"]) / 3
    for photos in splits.values():
        assert {name for each in photos.values() for name, _ in each} == {"fish", "starfish"}
        assert all(path.startswith(f"{each[0][0]}/") for path, each in photos.items())


@each_format
def test_objects_are_outlined_and_a_file_under_two_keywords_has_both_labels(awkward, out, format):
    done = awkward.export(out, format, all=True)
    assert done.skipped == {"copy": 2}
    photos = photos_in(READERS[format](out))
    assert photos.keys() == files_in(out / "images") and len(photos) == 6
    for path, objects in photos.items():
        red = pixels(out / "images" / path)[..., 0] > 140  # With no regard to any EXIF tag.
        assert iou(sum(mask for _, mask in objects) > 0, red) > 0.95
    labels = {path: sorted(name for name, _ in objects) for path, objects in photos.items()}
    assert labels["%2E.%2Fé/shared.jpg"] == ["../é", "red disc"]
    assert [names for path, names in labels.items() if "pair" in path] == [["red disc"] * 2]


def test_a_shared_photo_gets_the_labels_of_the_keywords_that_keep_it(photos, tmp_path, out):
    for keyword in ("fish", "eel"):
        run_serially(photos, tmp_path / "results", [keyword], rounds=0)
    results = rewrite(Results(tmp_path / "results"), "fish", kept=[True] * 12)
    results = rewrite(results, "eel", kept=[True] * 2 + [False] * 10)
    assert class_names(results) == ["fish", "eel"]
    results.export(out, "yolo", where="keyword = 'fish' AND rank <= 4")
    found = photos_in(READERS["yolo"](out))
    labels = [{name for name, _ in found[f"fish/{image}"]} for image in images(results, "fish")[:4]]
    assert labels == [{"fish", "eel"}] * 2 + [{"fish"}] * 2


def test_a_near_copy_under_another_keyword_gives_its_label_to_the_best_copy(tmp_path, out):
    ground = np.random.default_rng(0).integers(-40, 40, (30, 40, 1), np.int16).astype(np.float32)
    ground = cv2.resize(ground, (600, 450), interpolation=cv2.INTER_CUBIC)[..., None]
    covered = coverage(600, 450, [(0.35, 0.45, 0.25)])
    photo = Image.fromarray((scene(covered) + ground).clip(0, 255).astype(np.uint8))
    copy = ImageOps.mirror(photo.crop((40, 10, 590, 430))).resize((330, 252))
    for keyword, image in (("ball", copy), ("disc", photo)):
        (tmp_path / keyword).mkdir()
        image.save(tmp_path / keyword / "a.jpg", quality=90)
        run_serially(tmp_path / keyword, tmp_path / "results", rounds=0)
        results = rewrite(Results(tmp_path / "results"), keyword, kept=[True])
    assert results.export(out, "coco").skipped == {"copy": 1}
    [(path, objects)] = photos_in(READERS["coco"](out)).items()
    assert path == "disc/a.jpg" and [name for name, _ in objects] == ["disc", "ball"]
    assert all(iou(mask, covered > 0.5) > 0.9 for _, mask in objects)
    assert results.export(out, "coco", all=True).splits == {"train": 2, "val": 0}
    assert [*map(len, photos_in(READERS["coco"](out)).values())] == [2, 2]


def test_copies_are_also_found_where_there_are_too_many_to_compare_at_once(
    photos, tmp_path, out, monkeypatch
):
    (tmp_path / "eel").mkdir()
    for file in sorted(photos.iterdir())[:4]:
        with Image.open(file) as image:
            image.resize([side * 3 // 4 for side in image.size]).save(tmp_path / "eel" / file.name)
    for keyword, count in (("fish", 12), ("eel", 4)):
        run_serially(tmp_path / keyword, tmp_path / "results", rounds=0)
        results = rewrite(Results(tmp_path / "results"), keyword, kept=[True] * count)
    assert results.export(tmp_path / "at once", "coco").skipped["copy"] == 4
    monkeypatch.setattr("salientshape.export.fingerprints.MOST_COMPARED", 15)
    monkeypatch.setattr("salientshape.export.fingerprints.LARGE_CELL", 12)
    results.export(out, "coco")
    assert contents(out) == contents(tmp_path / "at once")


def test_near_copies_stay_in_one_split(fresh, out):
    names = images(fresh)
    fresh = rewrite(fresh, near_duplicate_of=[None] * 3 + names[:3] * 3, area=[0.1] * 12)
    done = fresh.export(out, "yolo", all=True, split=(0.5, 0.25, 0.25))
    assert done.splits == {"train": 4, "val": 4, "test": 4}
    for photos in READERS["yolo"](out).values():
        assert len({names.index(path.removeprefix("fish/")) % 3 for path in photos}) == 1


def test_more_photos_move_no_earlier_one_and_the_folder_keeps_its_shares(results, out):
    results.export(out, "coco", top=3, split="80/10/10")
    before = READERS["coco"](out)
    results.export(out, "coco")
    after = READERS["coco"](out)
    assert all(before[split].keys() <= after[split].keys() for split in ("train", "val", "test"))
    results.export(out, "coco", split="90/10")
    assert not (out / "test.json").exists()


def test_the_whole_of_coco_is_the_sum_of_its_splits(results, out):
    results.export(out, "coco", top=5)
    whole, *parts = (COCO(out / f"{name}.json") for name in ("annotations", "train", "val"))
    assert whole.anns == parts[0].anns | parts[1].anns and len(whole.anns) >= 10
    assert whole.imgs == parts[0].imgs | parts[1].imgs and whole.cats == parts[1].cats
    for each in whole.anns.values():
        image = whole.imgs[each["image_id"]]
        y, x = filled_as_coco(each["segmentation"], image["height"], image["width"]).nonzero()
        assert each["bbox"] == [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]
        assert each["area"] == len(x)


def test_coco_keeps_holes(tmp_path):
    ring = coverage(200, 150, hole=0.5)
    original = save(tmp_path / "ring.jpg", ring).read_bytes()
    made = export_format("coco").render(Sample(original, encode_mask(ring > 0.5), 200, 150))
    [annotation] = (json.loads(f"{{{each.record}}}") for each in made.annotations)
    assert iou(filled_as_coco(annotation["segmentation"], 150, 200), ring > 0.5) > 0.98


def test_names_that_would_break_a_list_and_tiny_photos_do_not_reach_yolo(tmp_path, out):
    for at, name in enumerate(["line\nbreak.jpg", "etc./a b.jpg", "images/\u2028.png"]):
        save(tmp_path / "images" / name, coverage(100 + at, 80))
    save(tmp_path / "images/tiny.png", coverage(9, 40))
    run_serially(tmp_path / "images", tmp_path / "results", rounds=0)
    results = rewrite(Results(tmp_path / "results"), area=[0.1] * 4)
    assert results.export(out, "yolo", all=True).skipped == {"too_small": 1}
    assert len(photos_in(READERS["yolo"](out))) == 3


def private_jpeg(**options):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Artist] = "PRIVATE"
    exif[ExifTags.Base.Orientation] = options.pop("turn", 1)
    image = Image.fromarray(scene(coverage(64, 64))).convert(options.pop("mode", "RGB"))
    secrets = {"exif": exif, "xmp": b"<PRIVATE/>", "comment": b"PRIVATE\xff\xd9"}
    image.save(file, "JPEG", icc_profile=PROFILE, **secrets, **options)
    # Another comment after the pixels, and a second picture after the end.
    return file.getvalue()[:-2] + b"\xff\xff\xfe\0\x09PRIVATE\xff\xd9PRIVATE" + file.getvalue()


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}, {"keep_rgb": True}]
)
def test_a_jpeg_loses_its_metadata_and_none_of_its_pixels(options):
    jpeg = private_jpeg(**options)
    bare = without_metadata(jpeg)
    assert b"PRIVATE" not in bare and bare.count(b"\xff\xd9") == 1
    assert (pixels(io.BytesIO(bare)) == pixels(io.BytesIO(jpeg))).all()


@pytest.mark.parametrize("format", ["coco", "yolo", "crops", "cutouts"])
@pytest.mark.parametrize("options", [{}, {"turn": 3}, {"mode": "L"}])
def test_exported_images_hold_pixels_and_a_profile_only(format, options):
    sample = Sample(private_jpeg(**options), encode_mask(coverage(64, 64) > 0.5), 64, 64)
    made = export_format(format).render(sample).files[0]
    assert b"PRIVATE" not in made and made.endswith((b"\xff\xd9", b"IEND\xaeB`\x82"))
    info = Image.open(io.BytesIO(made)).info
    assert {name for name in info if not name.startswith("jfif")} <= {"icc_profile"}
    assert options.get("mode") or info["icc_profile"] == PROFILE


@each_format
def test_no_local_path_leaves(fresh, tmp_path, out, format):
    fresh.export(out, format, all=True, where=f"url LIKE '{tmp_path}/%' AND image != 'x'")
    assert not any(tmp_path.name.encode() in each for each in contents(out).values() if each)
    assert "url LIKE '…' AND image != 'x'" in (out / "DATA_CARD.md").read_text()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.org/b.jpg", "https://a.org"),
        ("http://[::1]:80/b.jpg", "http://[::1]:80"),
        ("zip://b.jpg::s3://bucket/c.zip", "s3://bucket"),
        *((each, None) for each in ("/home/a.jpg", "file:///a.jpg", "zip://a.jpg::/home/b.zip")),
        *((each, None) for each in ("tar://a.jpg::file:///b.tar", r"C:\a.jpg", "", None)),
    ],
)
def test_only_a_remote_address_has_a_site(url, expected):
    assert site(url) == expected


def test_the_card_and_the_credits_say_what_is_there_and_whose_it_is(fresh, out):
    columns = {"license": ["CC BY | <b>"] * 4 + [None] * 8, "owner": ["=1+1"] + [None] * 11}
    urls = [f"https://a.org/{at}.jpg" for at in range(12)]
    fresh = rewrite(fresh, kept=[True] * 5 + [False] * 7, url=urls, **columns)
    done = fresh.export(out, "coco")
    card = (out / "DATA_CARD.md").read_text()
    objects = len(COCO(out / "annotations.json").anns)
    assert f"| 1 | fish | 5 | {done.splits['train']} | {done.splits['val']} | {objects} |" in card
    for fact in ("model-made", "rounds: 0", "| https://a.org | 5 |", r"| CC BY \| \<b\> | 4 |"):
        assert fact in card
    with (out / "credits.csv").open(encoding="utf-8-sig") as file:
        credits = {row["url"]: row for row in csv.DictReader(file)}
    assert credits[urls[0]]["owner"] == "'=1+1" and (out / credits[urls[0]]["file"]).exists()


def test_with_nothing_kept_the_message_names_the_way_out(fresh, out):
    with pytest.raises(SalientShapeError, match="--all"):
        rewrite(fresh, kept=[False] * 12).export(out, "yolo")


def test_the_command_passes_its_options_on_and_sums_up(results, sketch, out):
    options = ("--sketch", sketch, "--top", 6, "--where", "rank > 1", "--split", "60/20/20")
    done = cli("export", results.store.root.url, "--to", out, "--format", "yolo", *options)
    assert "Exported 6 photos" in done.stdout and "Classes: 0 fish" in done.stdout
    assert READERS["yolo"](out).keys() == {"train", "val", "test"}
