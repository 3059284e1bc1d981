"""Supervised neural topic modelling for texts with an outcome."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ntma.errors import InputError, TrainingError

if TYPE_CHECKING:
    from ntma.coders import LanguageModel
    from ntma.corpus import Corpus, read_corpus
    from ntma.model import TopicModel, load
    from ntma.study import Study
    from ntma.workspace import Workspace

__version__ = "0.3.0"
__all__ = [
    "Corpus",
    "InputError",
    "LanguageModel",
    "Study",
    "TopicModel",
    "TrainingError",
    "Workspace",
    "load",
    "read_corpus",
]

# Imported on first use: torch and pandas take seconds, and `ntma --help` needs neither.
_HOMES = {
    "Corpus": "corpus",
    "read_corpus": "corpus",
    "LanguageModel": "coders",
    "TopicModel": "model",
    "load": "model",
    "Study": "study",
    "Workspace": "workspace",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ntma' has no attribute {name!r}")
    return getattr(import_module(f"ntma.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
