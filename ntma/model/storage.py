"""The model file: a zip of `model.json` and `arrays.safetensors`. It holds no pickle and no documents.

The tables here fix the stored keys, so the code's own names are free to change. Format 2 adds fields to
format 1, and stores the outcome as `Outcome.to_json` gives it.
"""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays
from safetensors.numpy import save as save_arrays

from ntma import __version__
from ntma.errors import InputError
from ntma.files import check_output, replacing, to_json
from ntma.model.inference import Fitted
from ntma.model.linear.blend import Blend
from ntma.model.linear.evidence import WordEvidence
from ntma.model.pretrained import Pretrained
from ntma.model.settings import Settings
from ntma.network.tam import TAM, Sizes
from ntma.outcomes import Outcome
from ntma.text.vocabulary import Vocabulary

T = TypeVar("T")
FORMAT = 2
_KIND = "ntma model"
_DESCRIPTION, _ARRAYS = "model.json", "arrays.safetensors"
_DAMAGE = (zipfile.BadZipFile, SafetensorError, EOFError, LookupError, TypeError, ValueError, RuntimeError)


def _keys(unchanged: str, **renamed: str) -> dict[str, str]:
    return {key: key for key in unchanged.split()} | renamed


# Stored key: the code's name. Settings, parameters and facts are stored under their public names.
_SIZES = _keys("n_topics n_terms n_words n_outputs context_dim")
_BLEND = _keys("attention evidence offset", bend="power")
_VOCABULARY = _keys("word_terms content phrases phrase_terms")
_EVIDENCE = _keys(
    "pairs grams word_scales pair_scales word_weights pair_weights gram_weights vector_weights bias"
)
_NETWORK = {  # by the start of a weight's name
    "topics.topic_vectors": "topic_vectors",
    "topics.term_vectors": "term_vectors",
    "posterior.": "posterior.",
    "label_side.encoder.embeddings": "predictor.encoder.embeddings",
    "label_side.attention.project.": "predictor.project.",
    "label_side.attention.free_query": "predictor.free_query",
    "label_side.output.": "predictor.output.",
    "label_side.share_head.": "predictor.share_head.",
}
_GRU = {  # the two directions are stacked, and a bias is a column
    f"label_side.encoder.{key}": [f"predictor.encoder.{way}.{name}_l0" for way in ("ahead", "behind")]
    for key, name in {
        "input_weight": "weight_ih",
        "input_bias": "bias_ih",
        "state_weight": "weight_hh",
        "state_bias": "bias_hh",
    }.items()
}


@dataclass(frozen=True)
class Saved:
    parameters: dict[str, Any]  # the estimator's
    fitted: Fitted
    curation: dict[str, Any]


def write_model(path: str | Path, saved: Saved) -> None:
    path, fitted = check_output(path), saved.fitted
    curation_arrays = {key: value for key, value in saved.curation.items() if isinstance(value, np.ndarray)}
    parts = {
        "network": _stored_weights(fitted.network),
        "vocabulary": _stored(fitted.vocabulary, _VOCABULARY),
        "evidence": _stored(fitted.evidence, _EVIDENCE) if fitted.evidence else {},
        "encoder": fitted.pretrained.weights() if fitted.pretrained else {},
        "curation": curation_arrays,
    }
    description = {
        "kind": _KIND,
        "format": FORMAT,
        "written_by": __version__,
        "parameters": saved.parameters,
        "config": fitted.settings.flat(),
        "sizes": _stored(fitted.network.sizes, _SIZES),
        "outcome": fitted.outcome and fitted.outcome.to_json(),
        "blend": _stored(fitted.blend, _BLEND),
        "facts": fitted.facts,
        "encoder": fitted.pretrained and fitted.pretrained.description(),
        "words": fitted.vocabulary.words,
        "terms": fitted.vocabulary.terms,
        "curation": {key: value for key, value in saved.curation.items() if key not in curation_arrays},
    }
    arrays = {
        f"{part}.{key}": np.require(array, requirements="C")
        for part in parts
        for key, array in parts[part].items()
    }
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), to_json(description))
        archive.writestr(zipfile.ZipInfo(_ARRAYS), save_arrays(arrays))


def read_model(source: str | Path | bytes, build: Callable[[Saved], T]) -> T:
    """On the CPU. Whatever `build` finds missing counts as damage too."""
    name = "This file" if isinstance(source, bytes) else f"“{Path(source).name}”"
    if not isinstance(source, bytes) and not Path(source).is_file():
        raise InputError(f"There is no model file at {source}. Check the path.")
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            # Members are stored as they are, so none can unpack to more than the file's own size.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("compressed")
            description = json.loads(archive.read(_DESCRIPTION))
            if description["kind"] != _KIND:
                raise ValueError("foreign")
            if description["format"] > FORMAT:
                raise InputError(
                    f"{name} is a model in format {description['format']}, from a newer ntma; "
                    f"this one reads up to format {FORMAT}. Upgrade ntma to open it."
                )
            description = _from_format_1(description) if description["format"] == 1 else description
            return build(_assemble(description, load_arrays(archive.read(_ARRAYS))))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{name} is not an ntma model, or is damaged or cut short. Save or download the model again."
        ) from error


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Its outcome has no name, and a number has no range, so its predictions stay as they were."""
    old, outcome = description["outcome"], None
    if old:
        outcome = {"task": description["task"], "names": old["names"]}
        if "sigma" in old:
            outcome |= {"centre": old["centre"], "spread": old["scale"], "sigma": old["sigma"]}
        if "thresholds" in old:
            outcome |= {"threshold": old["thresholds"][0], "at_least_one": old["at_least_one"]}
    method = {
        "labels_shaped_topics": bool(old and description["parameters"]["shape_topics"]),
        "word_pairs": None,  # not recorded
        "fine_tuned": bool(description["encoder"] and description["config"]["fine_tune"]),
    }
    return description | {
        "outcome": outcome,
        "facts": description["facts"] | {"method": method},
        "curation": {},
    }


def _assemble(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Saved:
    def under(part: str) -> dict[str, np.ndarray]:
        return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{part}.")}

    settings, sizes = Settings.from_flat(description["config"]), Sizes(**_named(description["sizes"], _SIZES))
    with torch.device("meta"):  # the stated sizes claim no memory until the arrays bear them out
        network = TAM(sizes, settings.network)
    network.load_state_dict(_named_weights(under("network")), assign=True)
    vocabulary = Vocabulary(
        description["words"], description["terms"], **_named(under("vocabulary"), _VOCABULARY)
    )
    evidence = WordEvidence(**_named(under("evidence"), _EVIDENCE)) if under("evidence") else None
    outcome = description["outcome"] and Outcome.from_json(description["outcome"])
    if (
        len(vocabulary.terms) != sizes.n_terms
        or len(vocabulary.word_terms) != len(vocabulary.words)
        or max(vocabulary.word_terms.max(), vocabulary.phrase_terms.max(initial=0)) >= sizes.n_terms
        or len(outcome.names if outcome else ()) != sizes.n_outputs
        or (evidence and evidence.word_weights.shape != (len(vocabulary.words), sizes.n_outputs))
    ):
        raise ValueError("the parts disagree")
    pretrained = description["encoder"] and Pretrained.restore(description["encoder"], under("encoder"))
    blend = Blend(**_named(description["blend"], _BLEND))
    fitted = Fitted(settings, vocabulary, network, description["facts"], outcome, evidence, blend, pretrained)
    return Saved(description["parameters"], fitted, description["curation"] | under("curation"))


def _stored(part: object, keys: Mapping[str, str]) -> dict[str, Any]:
    return {key: getattr(part, name) for key, name in keys.items()}


def _named(stored: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {name: stored[key] for key, name in keys.items()}


def _stored_weights(network: TAM) -> dict[str, np.ndarray]:
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    stacked = {
        key: np.stack([weights.pop(name) for name in names])
        for key, names in _GRU.items()
        if names[0] in weights
    }
    keys = {name: key for key, name in _NETWORK.items()}
    return _renamed(weights, keys) | {key: np.atleast_3d(both) for key, both in stacked.items()}


def _named_weights(stored: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    weights = _renamed({key: array for key, array in stored.items() if key not in _GRU}, _NETWORK)
    for key in _GRU.keys() & stored.keys():
        weights |= dict(zip(_GRU[key], stored[key][..., 0] if "bias" in key else stored[key], strict=True))
    return {name: torch.tensor(array) for name, array in weights.items()}


def _renamed(arrays: dict[str, np.ndarray], starts: Mapping[str, str]) -> dict[str, np.ndarray]:
    renamed = {}
    for name, array in arrays.items():
        (start,) = filter(name.startswith, starts)
        renamed[starts[start] + name.removeprefix(start)] = array
    return renamed
