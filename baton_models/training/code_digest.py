"""A digest of the code that a model runs, so that a fit is never reused once that code has changed."""

import ast
import hashlib
import importlib
import importlib.util
import site
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from baton_models.training.registry import Model, find_model, model_module

_BATON = Path(__file__).parents[1]


def code_digest(name: str) -> str:
    """Of the model's module and all that it imports from Baton or its own project. Comments and layout don't count."""
    return _digest(model_module(name), find_model(name))


# By the loaded model, not its name: until a module is loaded again, an edit to its file changes nothing that runs.
@cache
def _digest(module: str, _: Model) -> str:
    file = Path(getattr(importlib.import_module(module), "__file__", None) or "")
    if file.suffix != ".py" or not file.is_file():
        # A notebook's model, say. Nothing shows that it is the one that an earlier process fitted.
        return uuid.uuid4().hex
    root, package = file.parents[module.count(".") + (file.stem == "__init__")], module.partition(".")[0]
    among_libraries = str(root) in (*site.getsitepackages(), site.getusersitepackages())

    def find(name: str) -> Path | None:
        top = name.partition(".")[0]
        if top not in (_BATON.name, package) and among_libraries:
            return None
        stem = (_BATON.parent if top == _BATON.name else root).joinpath(*name.split("."))
        return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)

    code: dict[str, str] = {}
    waiting = [(module, file)]
    while waiting:
        name, path = waiting.pop()
        if name not in code:
            within = name if path.stem == "__init__" else name.rpartition(".")[0]
            code[name], imported = _read(path.read_bytes(), within)
            waiting += [(other, found) for other in imported if (found := find(other))]
    return hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()


@cache
def _read(source: bytes, package: str) -> tuple[str, set[str]]:
    """A module's code, and every name in it that may be another module's."""
    tree = ast.parse(source)
    return ast.unparse(tree), set(_imports(tree, package))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
