"""A Hugging Face encoder: fetched once, then kept whole in the model, so that opening one needs no hub."""

import copy
import json
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ntma.errors import InputError
from ntma.network.hardware import has_bfloat16
from ntma.network.passages import MOST_WORD_PIECES, Passages, Spelling
from ntma.text.encoded import Encoded

# Plain encoders that transformers itself defines, so that no file can name code to fetch or run.
ARCHITECTURES = ("bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
_FILES = ["config.json", "tokenizer.json", "model.safetensors"]


@dataclass(frozen=True)
class Pretrained:
    name: str
    config: dict[str, Any]
    tokenizer: Any
    backbone: nn.Module

    @classmethod
    def fetch(cls, name: str) -> "Pretrained":
        """From a folder, from the local cache, or else from the hub."""
        folder = Path(name) if Path(name).is_dir() else _download(name)
        if missing := [file for file in _FILES if not (folder / file).is_file()]:
            raise InputError(
                f"The encoder “{name}” has no {' or '.join(missing)}. ntma reads safetensors weights only: "
                "choose an encoder that has all of " + ", ".join(_FILES) + "."
            )
        from transformers import AutoModel

        config = json.loads((folder / "config.json").read_text("utf-8"))
        backbone = AutoModel.from_pretrained(
            folder,
            config=_checked(config),
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
        )
        return cls._ready(name, config, (folder / "tokenizer.json").read_text("utf-8"), backbone)

    @classmethod
    def restore(cls, saved: dict[str, Any], weights: dict[str, np.ndarray]) -> "Pretrained":
        from transformers import AutoModel

        config = _checked(saved["config"])
        with torch.device("meta"):  # the stated sizes claim no memory until the arrays bear them out
            stated = sum(weight.numel() for weight in AutoModel.from_config(config).parameters())
        if stated > 2 * sum(array.size for array in weights.values()):
            raise ValueError("the encoder's weights are missing")
        with torch.random.fork_rng(devices=[]):
            restored = cls._ready(
                saved["name"], saved["config"], saved["tokenizer"], AutoModel.from_config(config)
            )
        restored.backbone.load_state_dict(
            {name: torch.from_numpy(array.copy()) for name, array in weights.items()}
        )
        return restored

    @classmethod
    def _ready(cls, name: str, config: dict[str, Any], rules: str, backbone: Any) -> "Pretrained":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(rules)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        backbone.pooler = None
        return cls(
            Path(name).name if Path(name).is_dir() else name, config, tokenizer, backbone.float().eval()
        )

    def description(self) -> dict[str, Any]:
        return {"name": self.name, "config": self.config, "tokenizer": self.tokenizer.to_str()}

    def weights(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy() for name, value in self.backbone.state_dict().items()}

    @property
    def dim(self) -> int:
        return self.config.get("hidden_size") or self.config["dim"]

    def passages(self, encoded: Encoded, known_words: list[str]) -> Passages:
        """Each distinct word is cut into pieces once."""
        used, words = np.unique(encoded.words, return_inverse=True)
        n_known = len(known_words)
        spelled = [
            known_words[word] if word < n_known else encoded.new_words[word - n_known]
            for word in used.tolist()
        ]
        opening, *_, closing = self.tokenizer.encode("a").ids
        cut = self.tokenizer.encode_batch_fast([f" {word}" for word in spelled], add_special_tokens=False)
        lists = [word.ids[:MOST_WORD_PIECES] or [closing] for word in cut]
        pieces = np.array([piece for ids in lists for piece in ids], dtype=np.int64)
        offsets = np.cumsum([0, *map(len, lists)])
        padding = self.config.get("pad_token_id") or 0
        return Passages(words, encoded.offsets, Spelling(pieces, offsets, opening, closing, padding))

    def states(
        self,
        encoded: Encoded,
        known_words: list[str],
        pool: Executor,
        *,
        rough: bool = False,
        report: Callable[[float], object] | None = None,
    ) -> np.ndarray:
        """(tokens, dim). `rough` is for training: half the precision, and up to three times the speed."""
        passages, device = self.passages(encoded, known_words), next(self.backbone.parameters()).device
        states = np.zeros((len(encoded.words), self.dim), dtype=np.float16 if rough else np.float32)
        backbone = (
            copy.deepcopy(self.backbone).bfloat16() if rough and has_bfloat16(device) else self.backbone
        )

        def read(batch: np.ndarray) -> None:
            with torch.no_grad():
                tokens, found = passages.read(backbone, batch, device)
            torch.from_numpy(states)[tokens] = found.to("cpu", torch.float16 if rough else torch.float32)

        batches = list(passages.batches(device))
        for done, _ in enumerate(pool.map(read, batches)):
            if report:
                report(done / len(batches))
        return states


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the hub's client raises its own errors, its transport's and the system's
        raise InputError(
            f"The encoder “{name}” is no folder on this computer, and could not be downloaded from "
            f"Hugging Face. Check the name and the connection. Offline, copy its {', '.join(_FILES)} "
            "into a folder and give that as the setting `encoder`, or use the default preset, which needs "
            "no download."
        ) from error


def _checked(config: dict[str, Any]) -> Any:
    from transformers import AutoConfig

    if config.get("model_type") not in ARCHITECTURES:
        raise InputError(
            f"The encoder is of the kind {config.get('model_type')!r}. "
            f"ntma reads these: {', '.join(ARCHITECTURES)}."
        )
    # Sizes and flags are all that these need. Other entries can name kernels to download.
    words = ("model_type", "hidden_act", "activation")
    return AutoConfig.for_model(
        **{key: value for key, value in config.items() if key in words or isinstance(value, int | float)}
    )
