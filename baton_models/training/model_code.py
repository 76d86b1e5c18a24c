"""Which code a run was fitted with: a baseline's version, or a digest of an outside model's own source files."""

import ast
import hashlib
import importlib
import importlib.util
import site
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from baton_models.model_lookup import Declaration, baseline_names, find_declaration, model_module

BASELINE_VERSIONS: dict[str, int] = dict.fromkeys(("xgboost", "baton_wm", "latent_wm", "late_fusion", "baton_plus"), 3)
"""1 unless listed. Raise a baseline's version with any change that alters what it fits or predicts."""

Code = dict[str, Any]
"""As run.json holds it: `version`, or an outside model's `digest` with its `module` and that module's `root` folder."""


def baseline_version(name: str) -> int:
    return BASELINE_VERSIONS.get(name, 1)


def loaded_code(name: str) -> Code:
    """Of the model as this process runs it."""
    if name in baseline_names():
        return {"version": baseline_version(name)}
    return _loaded_code(model_module(name), find_declaration(name))


def fitted_code(record: dict[str, Any]) -> Code:
    """Of a stored run. One that names no code is from Baton 0.2.0, whose baselines are version 1."""
    return record.get("code") or ({"version": 1} if record["spec"]["model"] in baseline_names() else {})


def identity(code: Code) -> object:
    """What must be equal for a fit to be reused. Where the files lie doesn't count."""
    return code.get("version") or code.get("digest")


def code_changed(record: dict[str, Any]) -> bool:
    """Whether a stored run's model has changed since its fit. Files are read, and nothing is imported."""
    code = fitted_code(record)
    if "version" in code:
        return code["version"] != baseline_version(record["spec"]["model"])
    if "root" not in code:
        return False
    roots = map(Path, (code["root"], *sys.path, Path.cwd()))
    root = next((root for root in roots if _source_file(root, code["module"])), None)
    try:
        return root is not None and _digest(root, code["module"]) != code["digest"]
    except SyntaxError:
        return True


# Cached by the loaded model, not its name: until a module is loaded again, an edit changes nothing that runs.
@cache
def _loaded_code(module: str, _: Declaration) -> Code:
    file = Path(getattr(importlib.import_module(module), "__file__", None) or "")
    if file.suffix != ".py" or not file.is_file():
        # A notebook's model, say. Nothing shows that it is the one that an earlier process fitted.
        return {"digest": uuid.uuid4().hex}
    root = file.absolute().parents[module.count(".") + (file.stem == "__init__")]
    return {"digest": _digest(root, module), "module": module, "root": str(root)}


def _digest(root: Path, module: str) -> str:
    """Of the module and the helpers that it imports from its own project. Baton and other libraries don't count."""
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        own = package == module.partition(".")[0] or not (installed or package in ("baton_models", "baton_assets"))
        if own and name not in sources and (file := _source_file(root, name)):
            tree = ast.parse(file.read_bytes())
            waiting += _imports(tree, name if file.stem == "__init__" else name.rpartition(".")[0])
            sources[name] = ast.unparse(_WithoutDocstrings().visit(tree))
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:16]


def _source_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
