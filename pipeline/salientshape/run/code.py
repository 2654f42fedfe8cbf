"""Keys of code, taken from its syntax tree, so that comments and layout make no difference."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from salientshape.cluster.versions import WEIGHT_SUFFIXES, package_folder
from salientshape.files.digest import digest

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Code:
    """The `key` of some modules, and the top-level names of the `packages` that they import."""

    key: str
    packages: frozenset[str]


def code_of(modules: Iterable[str], within: tuple[str, ...]) -> Code:
    """These `modules`, all that they import `within` those packages, and the weights beside them.

    A module outside those packages counts, but what it imports does not.
    """
    found: dict[str, str] = {}
    packages: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imports = _parsed(name)
            if name.startswith(within):
                waiting += [each for each in imports if each.startswith(within)]
                packages |= {each.partition(".")[0] for each in imports}
    weights = sorted({_weights_key(_file(name).parent) for name in found})
    return Code(digest(found, weights), frozenset(packages))


def _file(module: str) -> Path:
    package, *names = module.split(".")
    path = package_folder(package).joinpath(*names)
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _parsed(module: str) -> tuple[str, frozenset[str]]:
    tree = ast.parse(_file(module).read_bytes())
    imports: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED):
            node.body = [each for each in node.body if not _is_docstring(each)]
        imports.update(_imported(node))
    return digest(ast.unparse(tree)), frozenset(imports)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (module := node.module):
        yield module
        if module.startswith("salientshape") and _file(module).name == "__init__.py":
            inner = (f"{module}.{alias.name}" for alias in node.names)
            yield from (each for each in inner if _file(each).exists())


@cache
def _weights_key(folder: Path) -> str:
    files = sorted(each for each in folder.iterdir() if each.suffix in WEIGHT_SUFFIXES)
    return digest([each.read_bytes() for each in files])
