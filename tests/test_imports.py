"""Imports point down only, and no modules import each other in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["app", "cli", "commands", "launcher", "report", "workspace", "study", "coders", "analysis", "model"]
# What these may import of ntma, besides the small modules at its top, such as `errors` and `outcomes`.
BASES = {"topics": {"text", "network"}, "corpus": {"text"}, "network": set(), "text": set()}
USERS_OF_CORPUS = set(LAYERS[: LAYERS.index("analysis")])
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in [*ROOT.glob("ntma/**/*.py"), *ROOT.glob("app/**/*.py")]
}


def part_of(module):
    names = module.split(".")
    return names[1] if names[0] == "ntma" and len(names) > 1 else names[0]


def imported_by(source):
    """The project's modules that the source names, in functions and under TYPE_CHECKING too."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            names |= {name if name in PATHS else node.module for name in inner}
    return names & PATHS.keys()


@pytest.fixture(scope="module")
def imports():
    graph = {module: imported_by(path.read_text("utf-8")) for module, path in PATHS.items()}
    del graph["ntma"]  # it holds the version, and loads the public names on first use
    return graph


def is_allowed(importer, imported):
    upper, lower = part_of(importer), part_of(imported)
    if upper == lower or lower not in {*LAYERS, *BASES} or upper == "__main__":
        return True
    if (upper, lower) == ("launcher", "app"):
        return True
    if upper in BASES:
        return lower in BASES[upper]
    if lower == "corpus":
        return upper in USERS_OF_CORPUS
    return upper in LAYERS and (lower in BASES or LAYERS.index(upper) < LAYERS.index(lower))


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_imports_point_down(imports):
    pairs = [(importer, imported) for importer, names in imports.items() for imported in names]
    assert any(imported.startswith("ntma.network") for _, imported in pairs)
    assert [pair for pair in pairs if not is_allowed(*pair)] == []


def test_no_import_circle_exists(imports):
    assert circle_in(imports) is None


def test_an_upward_import_would_be_caught():
    assert not is_allowed("ntma.model.fitting", "ntma.study")
    assert not is_allowed("ntma.network.tam", "ntma.text.tokens")
    assert not is_allowed("ntma.report.tables", "app.state")


def test_a_circle_under_type_checking_would_be_caught(imports):
    added = imported_by("if TYPE_CHECKING:\n    from ntma.study import Study")
    assert "ntma.errors" in circle_in(imports | {"ntma.errors": added})
