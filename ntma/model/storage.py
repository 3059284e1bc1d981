"""The model file: a zip of `model.json` and `arrays.safetensors`. It holds no pickle and no documents.

The tables here fix the stored keys, so the code's own names are free to change. A file in an older format
is converted as it is read, one format at a time, so the rest of the code knows only the latest.
"""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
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
from ntma.model.hub import download, encoder_named
from ntma.model.inference import Fitted
from ntma.model.linear.blend import Blend
from ntma.model.linear.evidence import WordEvidence
from ntma.model.mentioning import MentionModel
from ntma.model.pretrained import Pretrained, open_encoder
from ntma.model.settings import PASSAGE_STARTS, RETIRED_SETTINGS, Settings
from ntma.network.tam import TAM, FrozenTAM, Network, Sizes
from ntma.outcomes import Outcome
from ntma.text.vocabulary import Vocabulary
from ntma.topics.detectors import Detectors
from ntma.topics.features import Space
from ntma.topics.tone_format_2 import stored_tone

T = TypeVar("T")
FORMAT = 3
_KIND = "ntma model"
_DESCRIPTION = "model.json"
_ARRAYS = "arrays.safetensors"
_DAMAGE = (zipfile.BadZipFile, SafetensorError, EOFError, LookupError, TypeError, ValueError, RuntimeError)


def _keys(unchanged: str, **renamed: str) -> dict[str, str]:
    return {key: key for key in unchanged.split()} | renamed


# Stored key: the code's name. Settings, parameters and facts are stored under their public names.
_SIZES = _keys("n_topics n_terms n_words n_outputs context_dim")
_BLEND = _keys("attention evidence offset neutral", bend="power")
_MENTIONS = _keys("headings guides_network")
_VOCABULARY = _keys("word_terms content phrases phrase_terms")
_EVIDENCE = _keys(
    "pairs grams word_scales pair_scales word_weights pair_weights gram_weights vector_weights bias"
)
_NETWORK = {  # by the start of a weight's name
    "topics.topic_vectors": "topic_vectors",
    "topics.term_vectors": "term_vectors",
    "topics.words": "words",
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


def write_model(path: str | Path, saved: Saved, encoder_store: Path | None = None) -> Path | None:
    """Gives the file in `encoder_store` that holds the frozen encoder, if it went there."""
    path = check_output(path)
    fitted = saved.fitted
    shared = _shared(fitted.pretrained, encoder_store) if fitted.pretrained and encoder_store else None
    curation_arrays = {key: value for key, value in saved.curation.items() if isinstance(value, np.ndarray)}
    parts = {
        "network": _stored_weights(fitted.network),
        "vocabulary": _stored(fitted.vocabulary, _VOCABULARY),
        "evidence": _stored(fitted.evidence, _EVIDENCE) if fitted.evidence else {},
        "encoder": fitted.pretrained.weights() if fitted.pretrained and not shared else {},
        "fine_tuned": fitted.fine_tuned.weights() if fitted.fine_tuned else {},
        "curation": curation_arrays,
    }
    if mentions := fitted.mentions:
        parts |= {"space": mentions.space.arrays(), "detectors": mentions.detectors.arrays()}
        parts["tone"] = mentions.tone.arrays() if mentions.tone else {}
    description = {
        "kind": _KIND,
        "format": FORMAT,
        "written_by": __version__,
        "parameters": saved.parameters,
        "config": fitted.settings.flat(),
        "sizes": _stored(fitted.network.sizes, _SIZES),
        "outcome": fitted.outcome and fitted.outcome.to_json(),
        "blend": _stored(fitted.blend, _BLEND),
        "bonus": fitted.bonus,
        "facts": fitted.facts,
        "encoder": fitted.pretrained and fitted.pretrained.description() | {"file": shared and shared.name},
        "fine_tuned": fitted.fine_tuned and fitted.fine_tuned.description(),
        "mentions": mentions and _stored(mentions, _MENTIONS),
        "tokeniser_version": fitted.vocabulary.tokeniser_version,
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
    return shared


def _shared(encoder: Pretrained, store: Path) -> Path:
    content = save_arrays(encoder.weights())
    path = store / f"{hashlib.sha256(content).hexdigest()}.safetensors"
    if not path.is_file() or path.stat().st_size != len(content):
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return path


def _frozen_encoder(saved: dict[str, Any], arrays: dict[str, np.ndarray], store: Path | None) -> Pretrained:
    if not saved["file"]:
        return Pretrained.restore(saved, arrays)
    if not re.fullmatch(r"[0-9a-f]{64}\.safetensors", saved["file"]):
        raise ValueError("no file of a store")
    if (
        store
        and (store / saved["file"]).is_file()
        and (found := _from_store(store / saved["file"], to_json(saved)))
    ):
        return found
    encoder = encoder_named(saved["name"])  # only a pinned one is fetched: a file must not choose a download
    if encoder.revision and download(encoder):
        return open_encoder(encoder)
    raise InputError(
        f"This model shares its encoder, “{saved['name']}”, with the other studies of its workspace, and "
        "that copy is missing or damaged. Export the study from its workspace, which includes the encoder."
    )


@lru_cache(maxsize=2)
def _from_store(path: Path, description: str) -> Pretrained | None:
    content = path.read_bytes()
    intact = hashlib.sha256(content).hexdigest() == path.stem
    return Pretrained.restore(json.loads(description), load_arrays(content)) if intact else None


def read_model(
    source: str | Path | bytes, build: Callable[[Saved], T], encoder_store: Path | None = None
) -> T:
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
            arrays = load_arrays(archive.read(_ARRAYS))
            if description["format"] < 2:
                description = _from_format_1(description)
            if description["format"] < 3:
                description, arrays = _from_format_2(description, arrays)
            return build(_assemble(description, arrays, encoder_store))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{name} is not an ntma model, or is damaged or cut short. Save or download the model again."
        ) from error


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Its outcome has no name, and a number has no range, so its predictions stay as they were."""
    old = description["outcome"]
    outcome = None
    if old:
        outcome = {"task": description["task"], "names": old["names"]}
        if "sigma" in old:
            outcome |= {"centre": old["centre"], "spread": old["scale"], "sigma": old["sigma"]}
        if "thresholds" in old:
            outcome |= {"threshold": old["thresholds"][0], "at_least_one": old["at_least_one"]}
    facts = description["facts"]
    config = description["config"]
    encoder = description["encoder"]
    method = {
        "start": "words" if config["warm_start"] else "random",
        "labels_shaped_topics": bool(old and description["parameters"]["shape_topics"]),
        "encoder": encoder and encoder["name"],
        "fine_tuned": bool(encoder and config["fine_tune"]),
    }
    return description | {
        "outcome": outcome,
        "blend": description["blend"] | {"neutral": 3.0},
        "facts": facts | {"method": method, "languages": [facts["language"]]},
        "encoder": encoder and encoder | {"pooling": "mean", "prefix": "", "as_written": False, "file": None},
        "fine_tuned": None,
        "mentions": None,
        "tokeniser_version": 1,
        "curation": {},
    }


def _from_format_2(
    description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Its attention is learned, with a bonus where later formats have the term's vector. It keeps that."""
    facts = description["facts"]
    method = facts["method"] | {"attention": "learned", "by_words_only": None}
    method["trained_by_elbo"] = method["start"] not in PASSAGE_STARTS
    config = description["config"] | {"topic_focus": 0.0}
    if description["mentions"] and description["mentions"]["guides_network"]:
        config["offset"] -= 1  # topics of passages took this off the setting
    parameters = dict(description["parameters"])
    if changed := parameters.get("settings"):
        parameters["settings"] = {name: changed[name] for name in changed if name not in RETIRED_SETTINGS}
    converted = {
        "facts": facts | {"method": method},
        "config": config,
        "parameters": parameters,
        "bonus": description["config"]["topic_focus"],
    }
    return description | converted, arrays


def _assemble(description: dict[str, Any], arrays: dict[str, np.ndarray], store: Path | None) -> Saved:
    def under(part: str) -> dict[str, np.ndarray]:
        return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{part}.")}

    settings = Settings.from_flat(description["config"])
    sizes = Sizes(**_named(description["sizes"], _SIZES))
    kind = FrozenTAM if description["facts"]["method"]["attention"] == "detectors" else TAM
    with torch.device("meta"):  # the stated sizes claim no memory until the arrays bear them out
        network = kind(sizes, settings.network)
    network.load_state_dict(_named_weights(under("network")), assign=True)
    vocabulary = Vocabulary(
        description["words"],
        description["terms"],
        **_named(under("vocabulary"), _VOCABULARY),
        tokeniser_version=description["tokeniser_version"],
    )
    evidence = WordEvidence(**_named(under("evidence"), _EVIDENCE)) if under("evidence") else None
    outcome = description["outcome"] and Outcome.from_json(description["outcome"])
    mentions = description["mentions"] and MentionModel(
        Space.from_arrays(under("space")),
        Detectors.from_arrays(under("detectors")),
        tone=stored_tone(under("tone")) if under("tone") else None,
        **_named(description["mentions"], _MENTIONS),
    )
    if (
        (mentions and not len(mentions.detectors) == len(mentions.headings) == sizes.n_topics)
        or len(vocabulary.terms) != sizes.n_terms
        or len(vocabulary.word_terms) != len(vocabulary.words)
        or max(vocabulary.word_terms.max(), vocabulary.phrase_terms.max(initial=0)) >= sizes.n_terms
        or len(outcome.names if outcome else ()) != sizes.n_outputs
        or (evidence and evidence.word_weights.shape != (len(vocabulary.words), sizes.n_outputs))
    ):
        raise ValueError("the parts disagree")
    pretrained = description["encoder"] and _frozen_encoder(description["encoder"], under("encoder"), store)
    tuned = description["fine_tuned"] and Pretrained.restore(description["fine_tuned"], under("fine_tuned"))
    blend = Blend(**_named(description["blend"], _BLEND))
    fitted = Fitted(
        settings,
        vocabulary,
        network,
        description["facts"],
        outcome,
        evidence,
        blend,
        mentions,
        pretrained,
        tuned,
        description["bonus"],
    )
    return Saved(description["parameters"], fitted, description["curation"] | under("curation"))


def _stored(part: object, keys: Mapping[str, str]) -> dict[str, Any]:
    return {key: getattr(part, name) for key, name in keys.items()}


def _named(stored: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    return {name: stored[key] for key, name in keys.items()}


def _stored_weights(network: Network) -> dict[str, np.ndarray]:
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
