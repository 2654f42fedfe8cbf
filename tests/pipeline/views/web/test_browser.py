"""Whole tasks of browsing and searching in Chromium, as `serve` and `report` deliver the pages."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from salientshape.results import Results
from salientshape.views.report.page import write_report
from tests.support import browser, odd
from tests.support.browser import PHONE, SIDEWAYS, STAR, draw, fits, names, saved, settle

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def store(results, collection, tmp_path_factory):
    """The fish, the starfish, and a keyword of odd names."""
    folder = tmp_path_factory.mktemp("web")
    shutil.copytree(results.store.root.url, folder / "results")
    return odd.odd_results(collection, folder, rounds=1)


@pytest.fixture(scope="module")
def address(store):
    with browser.served(store) as server:
        yield server.address


def found(store, *query, **options):
    return [match.image for match in Results(store).query(*query, **options)]


def test_drawing_finds_what_query_finds_for_the_saved_sketch(visit, address, store, tmp_path):
    page = visit(address)
    page.locator("#gallery .card").last.scroll_into_view_if_needed()
    pad = page.locator("#pad").bounding_box()
    draw(page, STAR[:2])
    expect(page.locator("#hint")).to_contain_text("no shape yet")
    page.keyboard.press("Space")  # This lowers the keyboard's pen, and the mouse takes over.
    draw(page, STAR[1:])
    expect(page.locator("#heading")).to_have_text("Best matches")
    expect(page.locator(".card").first).to_be_in_viewport(ratio=1)
    assert page.locator("#pad").bounding_box() == pad
    assert all("starfish" in each for each in page.locator(".detail").all_text_contents()[:3])
    saved(page, "#save").save_as(sketch := tmp_path / "sketch.png")
    assert names(page) == found(store, sketch, top=24)

    page.select_option("#keyword", "fish")
    page.reload()
    page.press("#more", "Enter")
    expect(page.locator(".card").nth(24)).to_be_focused()
    assert names(page) == found(store, sketch, "fish", 48)
    page.click("#clear")
    expect(page.locator("#heading")).to_have_text("60 photos by rank")
    page.click("#undo")
    expect(page.locator("#heading")).to_have_text("Best matches")


def test_a_sketch_file_finds_what_query_finds(visit, address, store, collection):
    page = visit(f"{address}?keyword=starfish")
    for button, keyword in (("#open-file", "fish"), ("#stored", "starfish")):
        sketch = collection.parent / keyword / "sketch.png"
        page.click(button) if button == "#stored" else page.set_input_files(button, sketch)
        expect(page.locator("#heading")).to_have_text("Best matches")
        matches = Results(store).query(sketch, "starfish", 24)
        assert names(page) == [match.image for match in matches]
        distances = [each[:4] for each in page.locator(".detail").all_text_contents()]
        assert distances == [f"{match.distance:.2f}" for match in matches]
        page.click("#clear")
        expect(page.locator("#heading")).to_have_text("60 photos by rank")
    page.set_input_files("#open-file", collection)
    expect(page.locator("#notices")).to_contain_text("Cannot read the sketch datasets.yaml")


def test_looking_through_enlarged_photos(visit, address):
    page = visit(address)
    page.locator(".card").nth(59).click()
    for title, view in (("Photo", "photo"), ("Cut-out", "cutout"), ("Saliency", "saliency")):
        page.locator("#viewer").get_by_role("radio", name=title).click()
        expect(page.locator(f"#large[src*='/{view}?'][data-state=shown]")).to_be_visible()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#page")).to_have_value("2")
    expect(page.locator("#name")).to_have_text(names(page)[2])
    page.reload()
    settle(page)
    expect(page.locator("#name")).to_have_text(names(page)[2])

    page.go_back()
    expect(page.locator(".card").nth(2)).to_be_focused()
    assert "/saliency" in page.get_attribute(".card img", "src")
    page.fill("#page", "99")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(128 - 120)


def test_asking_why(visit, address):
    page = visit(f"{address}?keyword=fsh")
    expect(page.locator("#nothing")).to_contain_text("no keyword 'fsh'. Did you mean 'fish'?")
    page.select_option("#keyword", index=0)
    page.get_by_role("radio", name="Failed").click()
    expect(page.locator("#gallery .name")).to_have_text([odd.BROKEN])
    expect(page.locator("#gallery .cause")).to_contain_text("It could not be used.")

    page.get_by_role("radio", name="Copies").click()
    page.fill("#find", "COPY")
    expect(page.locator("#gallery .name")).to_have_text(["copy.jpg"])
    page.click(".card")
    expect(page.locator("#reason")).to_contain_text("a copy of 0001.jpg")
    expect(page.locator("#copies .name")).to_have_text(["0001.jpg", "copy.jpg"])
    page.click("#copies .card")
    expect(page.locator("#name")).to_have_text("0001.jpg")


def test_keyboard_alone(visit, address):
    page = visit(address)
    square = [f"Arrow{way}" for way in ("Right", "Down", "Left", "Up") for _ in range(5)]
    page.focus("#pad")
    for key in ("Space", *square, "Space"):
        page.keyboard.press(key)
    expect(page.locator("#heading")).to_have_text("Best matches")
    expect(page.locator("#keys")).to_be_visible()
    for key in (*["Tab"] * 6, "ArrowRight", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#name")).to_have_text(names(page)[1])
    expect(page.locator("#large[src*='/cutout?']")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Escape")
    expect(page.locator("#gallery .card").nth(2)).to_be_focused()


@pytest.mark.parametrize("device", [PHONE, SIDEWAYS])
def test_finger_on_a_phone(visit, address, device):
    page = visit(address, device)
    expect(page.locator("#pad")).to_be_in_viewport(ratio=1)
    box, touch = page.locator("#pad").bounding_box(), page.context.new_cdp_session(page)
    for index, (x, y) in enumerate(STAR * box["width"] + (box["x"], box["y"])):
        kind = "touchMove" if index else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#heading")).to_have_text("Best matches")
    expect(page.locator(".card").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") == 0 and fits(page)
    page.locator(".card").first.tap()
    expect(page.locator("#large")).to_be_in_viewport(ratio=1)
    expect(page.locator("#download")).to_be_in_viewport(ratio=1)


def test_names_stay_text(visit, address):
    page = visit(address)
    page.select_option("#keyword", odd.KEYWORD)
    page.get_by_text(odd.PHOTO, exact=True).click()
    expect(page.locator("#name")).to_have_text(odd.PHOTO)
    expect(page.locator("#facts")).to_contain_text(odd.KEYWORD)
    download = saved(page, "#download")
    expect(page.locator("#notices")).to_contain_text(f"{odd.KEYWORD}_{odd.PHOTO[:-4]}.png")
    assert page.locator("b, i, img[src=x]").count() == 0
    with Image.open(download.path()) as cutout:
        assert cutout.getchannel("A").getextrema() == (0, 255)


def test_report_opens_offline_on_a_phone(visit, store):
    page = visit(f"file://{write_report(Results(store))}", PHONE | {"offline": True})
    assert page.locator("h2").all_text_contents() == [odd.KEYWORD, "fish", "starfish"]
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert fits(page)
    cells = page.locator("th:visible, td:visible")
    edges = cells.evaluate_all("all => all.map((cell) => cell.getBoundingClientRect().right)")
    assert page.locator("#overview td").count() > 20 and max(edges) <= page.viewport_size["width"]
