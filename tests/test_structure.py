"""Rules for the source that neither ruff nor import-linter can state."""

import ast

from krmfn.base.own_build import RENDERING_PACKAGES
from tests.support.commands import ROOT

SOURCE = ROOT / "krmfn"
# These make none of krmfn's: a result in Crossplane's protocol, and a future's.
OTHERS = ("call.result", "ready.result")


def makes_result(function):
    if isinstance(function, ast.Attribute):
        return function.attr in ("result", "info", "warn", "error") and ast.unparse(function) not in OTHERS
    return ast.unparse(function) == "Result"


def test_each_package_says_what_it_is_for_and_does_nothing_else():
    packages = [path for path in SOURCE.rglob("__init__.py") if path.parent != SOURCE]
    assert packages
    for path in packages:
        module = ast.parse(path.read_text())
        assert len(module.body) == 1, path
        assert 3 <= len(ast.get_docstring(module).splitlines()) <= 10, path


def test_each_result_that_krmfn_makes_has_a_code():
    calls = [
        (f"{path.relative_to(ROOT)}:{node.lineno}", node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and makes_result(node.func)
    ]
    assert calls
    assert [place for place, call in calls if "code" not in [keyword.arg for keyword in call.keywords]] == []


def test_the_name_of_krmfns_build_covers_all_the_code_that_renders():
    imported = {
        node.module.split(".")[1]
        for package in RENDERING_PACKAGES
        for path in (SOURCE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("krmfn.")
    }
    assert "render" in imported and imported <= set(RENDERING_PACKAGES)
