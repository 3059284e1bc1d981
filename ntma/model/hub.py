"""The pretrained encoders on offer, what they cost, and their download. Pages can ask: it needs no torch."""

import io
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ntma.model.progress import Callback, Reporter

FILES = ("config.json", "tokenizer.json", "model.safetensors")
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"  # where an encoder has them
CONTACT_SECONDS, STALL_SECONDS = 5.0, 30.0  # to wait for the hub's first answer, and for each further byte
_RETRY_SECONDS = 60.0  # after a failure, so that one job does not wait twice
_failures: dict[str, float] = {}


@dataclass(frozen=True)
class Encoder:
    name: str  # on the Hugging Face hub, or a folder
    revision: str | None = None
    megabytes: int = 0  # 0 if unknown
    most_words: int = 400_000  # that the default preset encodes on a CPU; past them it learns from a sample

    @property
    def folder(self) -> Path | None:
        """None until all of it is on this computer."""
        from huggingface_hub import try_to_load_from_cache

        if Path(self.name).is_dir():
            return Path(self.name)
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)?", self.name):
            return None
        with suppress(ValueError):  # no name that the hub allows
            found = [try_to_load_from_cache(self.name, file, revision=self.revision) for file in FILES]
            if all(isinstance(path, str) for path in found):
                return Path(str(found[0])).parent
        return None

    @property
    def is_downloaded(self) -> bool:
        return self.folder is not None


ENGLISH = Encoder(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", 91, 800_000
)
MULTILINGUAL = Encoder(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
    400_000,
)


def encoder_for(languages: Sequence[str]) -> Encoder:
    return ENGLISH if list(languages) == ["en"] else MULTILINGUAL


def encoder_named(name: str) -> Encoder:
    """The default encoders keep their pinned revisions, however they are asked for."""
    return next((known for known in (ENGLISH, MULTILINGUAL) if known.name == name), Encoder(name))


def download(encoder: Encoder, progress: Callback | None = None) -> bool:
    """Whether the encoder is now on this computer. A download that stalls is given up."""
    if encoder.is_downloaded:
        return True
    if time.monotonic() < _failures.get(encoder.name, 0):
        return False
    report, transfer = Reporter(progress), _Transfer(encoder)
    stage = "Downloading the encoder" + (f" ({encoder.megabytes} MB, once)" if encoder.megabytes else "")
    transfer.start()
    while transfer.is_alive() and time.monotonic() < transfer.deadline:
        transfer.join(0.2)
        if transfer.size:
            report(stage, min(transfer.received / transfer.size, 1.0))
    transfer.abandoned = True
    if not encoder.is_downloaded:
        _failures[encoder.name] = time.monotonic() + _RETRY_SECONDS
    return encoder.is_downloaded


class _Transfer(threading.Thread):
    """The hub's client can wait for ever, so it runs where it can be left behind."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(daemon=True)
        self.encoder, self.size, self.received, self.abandoned = encoder, 0, 0, False
        self.deadline = time.monotonic() + CONTACT_SECONDS

    def advance(self, n_bytes: int) -> None:
        if self.abandoned:
            raise InterruptedError
        self.received, self.deadline = self.received + n_bytes, time.monotonic() + STALL_SECONDS

    def run(self) -> None:
        import huggingface_hub as hub
        from huggingface_hub.errors import EntryNotFoundError
        from tqdm import tqdm

        # Xet reports bytes only now and then, and plain HTTP in chunks of 10 MB: both would look like stalls.
        hub.constants.HF_HUB_DISABLE_TELEMETRY = hub.constants.HF_HUB_DISABLE_XET = True
        hub.constants.DOWNLOAD_CHUNK_SIZE = 1 << 18
        name, revision, advance = self.encoder.name, self.encoder.revision, self.advance

        class Counter(tqdm):
            def __init__(self, *_: Any, **__: Any) -> None:
                super().__init__(file=io.StringIO(), disable=True)

            def update(self, n: Any = 1) -> None:
                advance(int(n))

        with suppress(Exception):  # its own errors, its transport's and the system's all mean no encoder
            url = hub.hf_hub_url(name, FILES[-1], revision=revision)
            self.size = hub.get_hf_file_metadata(url, timeout=CONTACT_SECONDS).size or 1
            for file in (POOLING, PROMPTS, *FILES):  # the weights last, as they mark the download complete
                advance(0)
                try:
                    hub.hf_hub_download(name, file, revision=revision, tqdm_class=Counter)
                except EntryNotFoundError as error:
                    if not _is_absent(error):
                        raise


def _is_absent(error: Exception) -> bool:
    """The hub's client takes a mirror's plain 404 for a failed connection, which it wraps the same way."""
    answers = (getattr(each, "response", None) for each in (error, error.__cause__))
    return any(answer is not None and answer.status_code == HTTPStatus.NOT_FOUND for answer in answers)
