"""The pretrained encoders on offer, what they cost, and their download. Pages can ask: it needs no torch."""

import io
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from ntma.model.progress import Callback, Reporter

FILES = ("config.json", "tokenizer.json", "model.safetensors")
POOLING = "1_Pooling/config.json"  # this and the next, where an encoder has them
PROMPTS = "config_sentence_transformers.json"
CONTACT_SECONDS = 30.0  # to wait for the hub's first answer
_RETRY_SECONDS = 60.0  # after a failure, so that one job does not wait twice
_failures: dict[str, tuple[float, str]] = {}  # by encoder: when its download failed, and why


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
    """Whether the encoder is now on this computer. If it is not, `why_missing` gives the cause."""
    import httpx2

    if encoder.is_downloaded:
        return True
    if encoder.name in _failures and time.monotonic() < _failures[encoder.name][0] + _RETRY_SECONDS:
        return False
    discard_unfinished()
    report = Reporter(progress)
    report("Connecting to download the encoder", 0)
    cause = "its files are not all there"
    for token in (None, False):  # the user's own, which a mirror may need; then none, in case that is stale
        try:
            _fetch(encoder, token, report)
            break
        except (httpx2.HTTPError, OSError, ValueError) as error:
            cause = _cause(error)
            if _status(error) != HTTPStatus.UNAUTHORIZED:
                break
    if not encoder.is_downloaded:
        _failures[encoder.name] = time.monotonic(), cause
    return encoder.is_downloaded


def why_missing(encoder: Encoder) -> str:
    """A sentence on its last failed download."""
    return f"The encoder could not be downloaded: {_failures[encoder.name][1]}."


def discard_unfinished() -> None:
    """Delete what killed downloads of the default encoders left. The hub's client never resumes those."""
    from huggingface_hub.constants import HF_HUB_CACHE

    for encoder in (ENGLISH, MULTILINGUAL):
        folder = "models--" + encoder.name.replace("/", "--")
        for part in Path(HF_HUB_CACHE, folder, "blobs").glob("*.incomplete"):
            lock = Path(HF_HUB_CACHE, ".locks", folder, part.name.partition(".")[0] + ".lock")
            with suppress(OSError), FileLock(lock, timeout=0):  # a download that goes on holds it
                part.unlink()


def _fetch(encoder: Encoder, token: bool | None, report: Reporter) -> None:
    """The hub's client tries again after a busy answer, a timeout or a broken connection."""
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError

    # No call has an option for these. Xet would write logs of its own, and cannot be stopped midway.
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    hub.constants.HF_HUB_DISABLE_XET = True
    # With no network, or behind a firewall that stays silent, the client would try for up to six minutes.
    url = hub.hf_hub_url(encoder.name, FILES[0], revision=encoder.revision)
    with suppress(hub.errors.HfHubHTTPError, httpx2.RemoteProtocolError, httpx2.ReadError):
        hub.get_hf_file_metadata(url, token=token, timeout=CONTACT_SECONDS)

    stage = "Downloading the encoder"
    if encoder.megabytes:
        stage += f" ({encoder.megabytes} MB, once)"
    report(stage, 0)
    for file in (POOLING, PROMPTS, *FILES):  # the weights last, as they mark the download complete
        bar = _bar(report if file == FILES[-1] else Reporter(), stage)
        try:
            hub.hf_hub_download(encoder.name, file, revision=encoder.revision, token=token, tqdm_class=bar)
        except EntryNotFoundError as error:
            if file in FILES or _status(error) != HTTPStatus.NOT_FOUND:
                raise


def _bar(report: Reporter, stage: str) -> Any:
    """The client tells of its progress only through a class of bar."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *, total: int | None = None, **_: Any) -> None:
            super().__init__(total=total, file=io.StringIO(), disable=True)

        def update(self, n: Any = 1) -> None:
            self.n += n
            if self.total:
                report(stage, min(self.n / self.total, 1.0))

    return Bar


def _status(error: BaseException) -> int | None:
    """Of the answer behind an error. The client wraps most in an error of its own."""
    for each in (error, error.__cause__):
        if (answer := getattr(each, "response", None)) is not None:
            return answer.status_code
    return None


def _cause(error: BaseException) -> str:
    import httpx2
    from huggingface_hub.constants import ENDPOINT
    from huggingface_hub.errors import EntryNotFoundError, OfflineModeIsEnabled

    host = urlsplit(ENDPOINT).hostname
    if isinstance(error, EntryNotFoundError):
        error = error.__cause__ or error
    if status := _status(error):
        return f"{host} answered {status} {httpx2.codes.get_reason_phrase(status)}".strip()
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, httpx2.TimeoutException):
        return f"{host} did not answer in time"
    if isinstance(error, httpx2.TransportError):
        return f"there is no connection to {host} ({error})"
    return getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
