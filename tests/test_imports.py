"""Each folder imports only the folders below it, and no modules import each other in a ring."""

import ast
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARRAY_LIBRARIES = {"numpy", "numba", "cv2", "maxflow", "scipy", "sklearn", "threadpoolctl"}
NEURAL_LIBRARIES = {"torch", "transformers", "onnx"}

BASE = {"errors", "files", "images", "config"}
STORED = {*BASE, "sources", "store", "processes", "cluster"}
PUBLIC = {*STORED, "stages", "run", "export", "supervised", "review", "views"}
# What each folder or root module of the pipeline may import. Truth is read in `supervised` alone,
# so it cannot reach a run or an export.
MAY_USE = {
    "errors": set(),
    "files": {"errors"},
    "images": {"errors", "files"},
    "sources": {"errors", "files"},
    "processes": {"errors", "files"},
    "cluster": {"errors", "files", "processes"},
    "config": {"errors", "files", "images"},
    "demo": {"errors", "files", "images"},
    "store": BASE,
    "stages": {*BASE, "processes"},
    "supervised": STORED,
    "run": {*STORED, "stages"},
    "export": {*STORED, "stages"},
    "review": {*STORED, "stages", "export", "supervised"},
    "views": {*STORED, "stages", "export", "supervised", "review"},
    "results": PUBLIC,
    "api": {*PUBLIC, "results"},
    "cli": {*PUBLIC, "results", "demo"},
    "__init__": {*PUBLIC, "results", "api"},
    "__main__": {"cli"},
}

MODULES = {
    ".".join(file.relative_to(ROOT / root).with_suffix("").parts): file
    for root in ("ops", "pipeline")
    for file in (ROOT / root).rglob("*.py")
}


def imported(source):
    """The modules that `source` imports anywhere, in a function or for type checking too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


IMPORTS = {name: set(imported(file.read_text())) for name, file in MODULES.items()}


def libraries(name):
    return {each.partition(".")[0] for each in IMPORTS[name]}


def folder(module):
    return (*module.split("."), "__init__")[1]


@pytest.mark.parametrize(
    "source",
    [
        "import salientshape.supervised.labels",
        "from salientshape.supervised import labels",
        "def later():\n    from salientshape.supervised.labels import Labels",
    ],
)
def test_every_form_of_import_is_seen(source):
    assert list(imported(source)) == ["salientshape.supervised.labels"]


def test_ops_knows_only_arrays():
    allowed = {
        "salientshape_ops",
        "onnxruntime",
        *ARRAY_LIBRARIES,
        *NEURAL_LIBRARIES,
        *sys.stdlib_module_names,
    }
    used = {name: libraries(name) - allowed for name in MODULES if "_ops." in name}
    assert used
    assert {name: each for name, each in used.items() if each} == {}


def test_outside_training_one_module_imports_torch():
    cutting = [name for name in MODULES if ".learned.training." not in name]
    assert len([name for name in cutting if libraries(name) & NEURAL_LIBRARIES]) == 1


def test_each_folder_imports_only_what_it_may():
    wrong = [
        (name, other)
        for name, others in IMPORTS.items()
        for other in others
        if name.startswith("salientshape.")
        and other.partition(".")[0] == "salientshape"
        and folder(other) not in {folder(name), *MAY_USE[folder(name)]}
    ]
    assert wrong == []


def test_there_is_no_import_cycle():
    TopologicalSorter(MAY_USE).prepare()
    TopologicalSorter(IMPORTS).prepare()


@pytest.mark.parametrize("package", ["ops/salientshape_ops", "pipeline/salientshape"])
def test_few_modules_lie_at_the_root(package):
    assert len(list((ROOT / package).glob("*.py"))) <= 5
