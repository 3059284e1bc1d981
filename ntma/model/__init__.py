"""The estimator: from texts to tensors and back. `settings`, `progress` and `hub` import without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ntma.model.progress import Progress

if TYPE_CHECKING:
    from ntma.model.estimator import TopicModel, load
    from ntma.model.explanation import Explanation
    from ntma.model.inference import Inference

__all__ = ["Explanation", "Inference", "Progress", "TopicModel", "load"]
_HOMES = {
    "TopicModel": "estimator",
    "load": "estimator",
    "Explanation": "explanation",
    "Inference": "inference",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ntma.model' has no attribute {name!r}")
    return getattr(import_module(f"ntma.model.{_HOMES[name]}"), name)
