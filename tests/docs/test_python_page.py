import shutil
import subprocess
import sys

import pytest

import salientshape
from tests.support.pages import DOCS, blocks
from tests.support.scenes import files_in, pixels

EXAMPLES = [code for _, code in blocks("python.md", "python")]
[SCRIPT] = [code for code in EXAMPLES if "__main__" in code]


@pytest.fixture
def after_demo(collection, results, tmp_path, monkeypatch):
    shutil.copytree(collection.parent, tmp_path / "demo")
    shutil.copytree(results.store.root.path, tmp_path / "demo/results")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_examples_run_in_order(after_demo, own_client):
    names = {"client": own_client, "__name__": "example"}
    for code in EXAMPLES:
        exec(code, names)
    assert pixels("fish.png").shape[2] == 4
    assert len(names["large"]) > 0 and names["table"]["rank"][0].as_py() == 1
    assert names["mine"].keywords == []
    assert sum(names["data"].splits.values()) == names["data"].photos > 0
    assert len(files_in(after_demo / "crops")) == 20


def test_the_script_starts_a_cluster_of_its_own(after_demo):
    (after_demo / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], check=True, timeout=600)
    assert len(salientshape.Results("fish").objects("fish")) == 60


def test_the_page_names_the_whole_api():
    page = (DOCS / "python.md").read_text()
    assert [name for name in salientshape.__all__ if f"`{name}" not in page] == []
