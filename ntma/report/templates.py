from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ntma.files import ASSETS

FOLDER = ASSETS / "report"


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(FOLDER, encoding="utf-8")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def fill(template: str, **values: Any) -> str:
    """Every value is escaped, unless the template marks it safe."""
    return _environment().get_template(template).render(values)
