"""Imports point down only."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = ["app", "cli", "commands", "launcher", "report", "study", "analysis", "model"]
# These import nothing of ntma but the small modules at its top, such as `errors`.
ALONE = {"network", "text", "corpus"}
USERS_OF_CORPUS = set(LAYERS[: LAYERS.index("analysis")])


def part_of(module):
    names = module.split(".")
    return names[1] if names[0] == "ntma" and len(names) > 1 else names[0]


def imports():
    for path in [*ROOT.glob("ntma/**/*.py"), *ROOT.glob("app/**/*.py")]:
        importer = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((importer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((importer, f"{node.module}.{alias.name}") for alias in node.names)


def is_allowed(importer, imported):
    upper, lower = part_of(importer), part_of(imported)
    if upper == lower or lower not in {*LAYERS, *ALONE} or upper in ("__init__", "__main__"):
        return True
    if (upper, lower) in {("launcher", "app"), ("app", "launcher")}:
        return True
    if lower == "corpus":
        return upper in USERS_OF_CORPUS
    return upper in LAYERS and (lower in ALONE or LAYERS.index(upper) < LAYERS.index(lower))


def test_imports_point_down():
    found = list(imports())
    assert any(imported.startswith("ntma.network") for _, imported in found)
    assert [pair for pair in found if not is_allowed(*pair)] == []


def test_an_upward_import_would_be_caught():
    assert not is_allowed("ntma.model.fitting", "ntma.study.Study")
    assert not is_allowed("ntma.network.tam", "ntma.text.tokenize")
    assert not is_allowed("ntma.report.tables", "app.state")
