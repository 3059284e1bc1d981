"""The model file: a zip of `model.json` and `arrays.safetensors`. It holds no pickle and no documents."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays
from safetensors.numpy import save as save_arrays

from ntma import __version__
from ntma.errors import InputError
from ntma.files import replacing
from ntma.model.blending import Blend
from ntma.model.evidence import Evidence
from ntma.model.fitted import Fitted
from ntma.model.pretrained import Pretrained
from ntma.network.config import Config
from ntma.network.tam import TAM, Sizes
from ntma.outcomes import OUTCOMES
from ntma.text.vocabulary import Vocabulary

T = TypeVar("T")
FORMAT = 1
_KIND = "ntma model"
_DESCRIPTION, _ARRAYS = "model.json", "arrays.safetensors"
_DAMAGE = (zipfile.BadZipFile, SafetensorError, EOFError, LookupError, TypeError, ValueError, RuntimeError)


def write_model(path: str | Path, parameters: dict[str, Any], fitted: Fitted) -> None:
    network, outcome = fitted.network, fitted.outcome
    arrays = {f"network.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}
    for name, part in (("vocabulary", fitted.vocabulary), ("evidence", fitted.evidence)):
        values = {field.name: getattr(part, field.name) for field in fields(part)} if part else {}
        arrays |= {f"{name}.{key}": value for key, value in values.items() if isinstance(value, np.ndarray)}
    if fitted.pretrained:
        arrays |= {
            f"encoder.{name}": value.cpu().numpy()
            for name, value in fitted.pretrained.backbone.state_dict().items()
        }
    description = {
        "kind": _KIND,
        "format": FORMAT,
        "written_by": __version__,
        "parameters": parameters,
        "config": asdict(network.config),
        "sizes": asdict(network.sizes),
        "task": outcome and outcome.task,
        "outcome": outcome and asdict(outcome),
        "blend": asdict(fitted.blend),
        "facts": fitted.facts,
        "encoder": fitted.pretrained and fitted.pretrained.description(),
        "words": fitted.vocabulary.words,
        "terms": fitted.vocabulary.terms,
    }
    contents = {
        _DESCRIPTION: json.dumps(description, default=_as_plain).encode(),
        _ARRAYS: save_arrays({name: np.require(array, requirements="C") for name, array in arrays.items()}),
    }
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give a file name, such as model.ntma.")
    if not Path(path).parent.is_dir():
        raise InputError(f"There is no folder {Path(path).parent} to save the model in. Create it first.")
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in contents.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def _as_plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value)
    return (
        dict(value)
        if isinstance(value, Mapping)
        else list(value)
        if isinstance(value, Iterable)
        else str(value)
    )


def read_model(
    source: str | Path | bytes, device: torch.device, build: Callable[[dict[str, Any], Fitted], T]
) -> T:
    """`build` gets the estimator's parameters and what it learned."""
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
            fitted = _assemble(description, load_arrays(archive.read(_ARRAYS)))
            fitted.network.to(device)
            if fitted.pretrained:
                fitted.pretrained.backbone.to(device)
            return build(description["parameters"], fitted)
    except (InputError, torch.OutOfMemoryError):
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{name} is not an ntma model, or is damaged or cut short. Save or download the model again."
        ) from error


def _assemble(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Fitted:
    def under(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    config = Config(**description["config"])
    with torch.device("meta"):  # the stated sizes claim no memory until the arrays bear them out
        network = TAM(Sizes(**description["sizes"]), config)
    network.load_state_dict(
        {name: torch.tensor(array) for name, array in under("network.").items()}, assign=True
    )
    vocabulary = Vocabulary(description["words"], description["terms"], **under("vocabulary."))
    evidence = Evidence(**under("evidence.")) if under("evidence.") else None
    outcome = description["task"] and _outcome(description["task"], description["outcome"])
    sizes = network.sizes
    if (
        len(vocabulary.terms) != sizes.n_terms
        or len(vocabulary.word_terms) != len(vocabulary.words)
        or max(vocabulary.word_terms.max(), vocabulary.phrase_terms.max(initial=0)) >= sizes.n_terms
        or len(outcome.names if outcome else ()) != sizes.n_outputs
        or (evidence and evidence.word_weights.shape != (len(vocabulary.words), sizes.n_outputs))
    ):
        raise ValueError("the parts disagree")
    pretrained = description["encoder"] and Pretrained.restore(description["encoder"], under("encoder."))
    return Fitted(
        vocabulary,
        network,
        description["facts"],
        outcome,
        evidence,
        Blend(**description["blend"]),
        pretrained,
    )


def _outcome(task: str, saved: dict[str, Any]) -> Any:
    if "column" not in saved:
        centre, spread, thresholds = saved.pop("centre"), saved.pop("scale"), saved.pop("thresholds", None)
        saved |= {"centre": centre, "spread": spread} if "sigma" in saved else {}
        saved |= {"threshold": thresholds[0]} if thresholds else {}
    return OUTCOMES[task](**saved)
