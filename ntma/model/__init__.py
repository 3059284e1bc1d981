"""The estimator: from texts to tensors and back."""

from ntma.model.estimator import TopicModel, load
from ntma.model.explanation import Explanation
from ntma.model.inference import Inference
from ntma.model.request import Progress

__all__ = ["Explanation", "Inference", "Progress", "TopicModel", "load"]
