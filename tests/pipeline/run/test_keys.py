"""Which stages an edit redoes, tried on a copy of the real source."""

import shutil

import numpy as np
import pytest

from salientshape.cluster import versions
from salientshape.config.saliency import SaliencyChoice, model_file
from salientshape.config.settings import Keep, Settings
from salientshape.run import code
from salientshape.run.keys import stage_keys

STAGES = ("ingest", "cut", "recut", "result")
OPS, PIPELINE = "salientshape_ops", "salientshape"


def keys(method="learned", model=None, **settings):
    return stage_keys(Settings(**settings), SaliencyChoice(method, model))


def redone(before, after):
    return tuple(name for name in STAGES if getattr(before, name) != getattr(after, name))


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for package in (OPS, PIPELINE):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(code.package_folder(package), folder / package, ignore=ignored)
    return folder


@pytest.fixture
def after_edit(copy, monkeypatch):
    """The stages that are redone once the files that match a pattern are edited."""

    def forget():
        code._parsed.cache_clear()
        code._weights_key.cache_clear()

    def after_edit(pattern, edit):
        before, files = keys(), {file: file.read_bytes() for file in copy.glob(pattern)}
        assert files
        with monkeypatch.context() as patch:
            patch.setattr(code, "package_folder", lambda package: copy / package)
            try:
                for file, content in files.items():
                    file.write_bytes(edit(content))
                forget()
                return redone(before, keys())
            finally:
                for file, content in files.items():
                    file.write_bytes(content)
                forget()

    return after_edit


def test_comments_and_docstrings_redo_nothing(after_edit):
    def reworded(text):
        return b"# A comment.\n\n" + text.replace(b'"""', b'"""Reworded. ', 1) + b"\n# More.\n"

    assert after_edit("**/*.py", reworded) == ()


@pytest.mark.parametrize(
    ("pattern", "stages"),
    [
        (f"{PIPELINE}/images/photos.py", ("ingest",)),
        (f"{OPS}/cut/graphcut.py", STAGES[1:]),
        (f"{OPS}/saliency/learned/*.[no][pn][zn]*", STAGES[1:]),
        (f"{PIPELINE}/run/batches.py", STAGES[1:]),
        (f"{PIPELINE}/stages/recut.py", STAGES[2:]),
        (f"{OPS}/ranking/rank.py", ("result",)),
        (f"{OPS}/shape/matching.py", ("result",)),
        (f"{OPS}/saliency/ft.py", ()),
        (f"{OPS}/scoring/metrics.py", ()),
        (f"{PIPELINE}/export/*.py", ()),
    ],
)
def test_an_edit_redoes_its_stage_and_the_later_ones(after_edit, pattern, stages):
    assert after_edit(pattern, lambda text: text + b"\nEDITED = True\n") == stages


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ({"method": "rc"}, STAGES[1:]),
        ({"model": model_file("learned", {"decoder": np.zeros(1)})}, STAGES[1:]),
        ({"prior_weight": 0.1}, STAGES[2:]),
        ({"keep": Keep(fourier=0.5)}, ("result",)),
        ({"ranking": "paper"}, ("result",)),
        ({"batch_size": 3, "keep_originals": False, "photo_seconds": 9}, ()),
    ],
)
def test_a_setting_redoes_only_what_depends_on_it(change, stages):
    assert redone(keys(), keys(**change)) == stages


@pytest.mark.parametrize("library", ["numpy", "opencv-python-headless", "pymaxflow"])
def test_another_library_cuts_again_and_reads_nothing_again(library, monkeypatch):
    before, installed = keys(), versions._version
    monkeypatch.setattr(versions, "_version", lambda n: "0.1" if n == library else installed(n))
    assert redone(before, keys()) == STAGES[1:]
    assert keys().versions[library] == "0.1"
