import json
import shutil
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest

from salientshape.errors import UsageError
from salientshape.results import Results
from salientshape.supervised.evaluation import evaluate
from salientshape.views.report import charts, page, sections
from salientshape.views.report.sections import section
from tests.support import odd
from tests.support.commands import cli, run_serially

DETAIL = page.TIERS[0].detail


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self._text = Counter(), [], []
        self.feed(html)
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self._text.append(data)


@pytest.fixture(scope="module")
def whole(results):
    return Page(page.render(results))


@pytest.fixture(scope="module")
def odd_results(collection, tmp_path_factory):
    return odd.odd_results(collection, tmp_path_factory.mktemp("odd"), rounds=0)


def test_page_needs_nothing_else(whole):
    assert len(whole.links) > 100
    assert all(link.startswith(("data:", "#")) for link in whole.links)
    assert not whole.tags["script"]


def test_figures_agree_with_the_table_and_with_evaluate(results, whole):
    for keyword, scores in evaluate(results).keywords.items():
        rows = results.objects(keyword, ["image", "dropped_by", "kept"]).to_pylist()
        assert f"{sum(row['kept'] for row in rows)} of 60 readable photos are kept" in whole.text
        assert f"1 {rows[0]['image']}" in whole.text
        for stage, count in Counter(filter(None, (row["dropped_by"] for row in rows))).items():
            assert f"{stage} {count}" in whole.text
        assert f"over the {scores.labelled} labelled photos" in whole.text
        for number, each in enumerate(scores.rounds):
            values = (each.precision, each.recall, each.f_beta, each.iou)
            assert f"Round {number} {''.join(f'{value:.3f}' for value in values)}" in whole.text
    assert whole.tags["polyline"] == 2 * 2
    assert whole.text.count("Colours of the") == 2


def test_what_is_left_out_agrees_with_the_run(results):
    stored = results.stored("fish")
    rows = {row["image"]: row for row in stored.objects().to_pylist()}
    found = section(stored, DETAIL)
    assert {each.name: each.count for each in found.left_out} == stored.record.left_out
    examples = [shown.image for reason in found.left_out for shown in reason.examples]
    assert examples and not any(rows[image]["kept"] for image in examples)
    assert found.top and all(rows[shown.image]["kept"] for shown in found.top)


def test_names_stay_text_and_no_round_or_truth_is_needed(odd_results):
    shown = Page(page.render(Results(odd_results)))
    for text in (
        odd.KEYWORD,
        odd.PHOTO,
        odd.BROKEN,
        "<u>.png",
        "1 not_image",
        "1 copy",
    ):
        assert text in shown.text
    assert not shown.tags["i"] and not shown.tags["u"] and "x" not in shown.links
    for text in ("From photo to cut", "fitted for the report", "has no truth"):
        assert text in shown.text


def test_a_neural_prior_gets_colours_fitted_to_its_best_cuts(results):
    stored = Results(results.store.root.url).stored("fish")
    settings = stored.record.settings.model_copy(update={"appearance": "neural"})
    stored.record = stored.record.model_copy(update={"settings": settings, "truth": None})
    stored.prior = lambda: {"coefficients": np.zeros(384)}
    colors = section(stored, DETAIL).colors
    chances = [chance for _, chance in colors.bars]
    assert not colors.is_prior
    assert chances == sorted(chances, reverse=True) and chances[0] > 0.8 > 0.2 > chances[-1]


def test_no_sketch_lost_truth_and_a_keyword_of_failures(collection, tmp_path, monkeypatch):
    odd.odd_photos(collection, tmp_path / "photos", 2)
    truth = shutil.copytree(collection.parent / "fish" / "masks", tmp_path / "truth")
    (tmp_path / "junk").mkdir()
    for number in range(55):
        (tmp_path / "junk" / f"{number}.jpg").write_text("junk")
    (tmp_path / "junk" / "z.jpg").touch()
    keywords = {"fish": {"images": "photos", "truth": "truth"}, "junk": {"images": "junk"}}
    (tmp_path / "datasets.yaml").write_text(json.dumps({"keywords": keywords}))
    run_serially(tmp_path / "datasets.yaml", tmp_path / "out", rounds=1)
    shutil.rmtree(truth)
    text = Page(page.render(Results(tmp_path / "out"))).text
    for part in ("no sketch", "The truth could not be used", "No photo could be read"):
        assert part in text
    assert "1 empty The file is empty. z.jpg 55 not_image" in text
    assert {f"{number}.jpg" for number in range(55)} <= set(text.split())
    monkeypatch.setattr(sections, "MOST_NAMED", 50)
    text = Page(page.render(Results(tmp_path / "out"))).text
    assert "55 not_image" in text and "leaves out 5 of them" in text


def test_keywords_without_results_are_named(odd_results, tmp_path):
    out = shutil.copytree(odd_results, tmp_path / "out", ignore=shutil.ignore_patterns("objects"))
    with pytest.raises(UsageError, match="no finished keyword"):
        page.render(Results(out))
    latest = {"keywords": ["<a>", "b"], "errors": {"<a>": "The <s>source is gone."}}
    Results(out).store.latest_run.write(json.dumps(latest).encode())
    text = Page(page.render(Results(out))).text
    assert "<a> The <s>source is gone. b The run has not finished it." in text


def test_many_keywords_are_shown_in_brief(results, monkeypatch):
    monkeypatch.setattr(page, "TIERS", (page.Tier(1, DETAIL),))
    html = page.render(results)
    assert len(html) < 2 * 15_000  # So 300 keywords take under 5 MB.
    assert "--keyword" in html and "irrelevant" in Page(html).text
    for each in evaluate(results).keywords.values():
        assert f"{each.rounds[-1].iou:.3f} {each.p_at_50:.3f} {each.ap:.3f}" in Page(html).text
    assert Page(page.render(results, "fish")).tags["svg"] == 2


def test_charts_put_values_where_the_axes_say():
    recall = np.linspace(1, 0, 256)
    points = charts.curve(recall.tolist(), [0.25] * 256).split()
    assert points[0] == f"{charts.WIDTH:.1f},{0.75 * charts.HEIGHT}"
    assert not points[-1].startswith("0.0,")
    assert [path for _, path in charts.bars([("red", 1.0), ("blue", 0.0)])] == [
        "M0.0 0.0H200.0V236H0.0z",
        "M200.0 220.0H400.0V236H200.0z",
    ]


def test_command_replaces_only_its_own_file(odd_results, tmp_path):
    assert str(odd_results / "report.html") in cli("report", odd_results).stdout
    (odd_results / "report.html").write_bytes((odd_results / "report.html").read_bytes()[:300])
    page.write_report(Results(odd_results))
    assert (odd_results / "report.html").read_text("utf-8").endswith("</html>")
    mine = tmp_path / "mine.html"
    mine.write_text("<p>Mine</p>")
    assert "would be overwritten" in cli("report", odd_results, "--out", mine, status=2).stderr
    assert mine.read_text() == "<p>Mine</p>"


def test_report_goes_to_any_url(odd_results, bucket, s3_server):
    assert page.write_report(Results(odd_results), f"{bucket}/r.html") == f"{bucket}/r.html"
    assert odd.KEYWORD in Page(s3_server.filesystem().cat_file(f"{bucket}/r.html").decode()).text
