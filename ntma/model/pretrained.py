"""A Hugging Face encoder. Texts go into it as word pieces, and come out as a state for each token."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ntma.errors import InputError
from ntma.model.hub import FILES, POOLING, PROMPTS, Encoder
from ntma.model.kernels import EightBitLinear, FloatLinear, has_onednn, with_layers
from ntma.model.states import States, empty_table
from ntma.network.batches import in_runs, spread
from ntma.network.hardware import CPU, has_bfloat16, in_smaller_batches, send
from ntma.text.markup import prose
from ntma.text.tokens import Tokens

# Plain encoders that transformers itself defines, so that no file can name code to fetch or run.
ARCHITECTURES = ("bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
_CHUNK_PIECES = 126  # that the encoder reads at once
_MOST_WORD_PIECES = 24
_MOST_WORD_PIECES_FORMAT_1 = 12
_BATCH_PIECES = {"cpu": 512, "cuda": 32_768}  # more would leave a core's cache
_TOKENISED_AT_ONCE = 2_000  # stretches; the tokenizer's own objects take 100 bytes a piece
_FULL_PRECISION_TOKENS = 200_000  # more are kept in float16


@dataclass(frozen=True)
class Pretrained:
    name: str
    config: dict[str, Any]
    tokenizer: Any
    backbone: nn.Module
    pooling: str = "mean"  # or "cls"
    prefix: str = ""  # that the encoder was trained to expect before every text
    as_written: bool = True  # format 1 read the tokens' normal forms instead
    recent_phrases: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def restore(cls, saved: dict[str, Any], weights: dict[str, np.ndarray]) -> "Pretrained":
        """From `description()` and `weights()`."""
        from transformers import AutoModel
        from transformers.initialization import no_init_weights

        weights = dict(weights)
        config = _checked(saved["config"])
        rules = saved.get("tokenizer") or weights.pop("tokenizer").tobytes().decode()
        with torch.device("meta"):  # the stated sizes claim no memory until the arrays bear them out
            stated = sum(weight.numel() for weight in AutoModel.from_config(config).parameters())
        if stated > 2 * sum(array.size for array in weights.values()):
            raise ValueError("the encoder's weights are missing")
        with torch.random.fork_rng(devices=[]), no_init_weights():
            backbone = _ready(AutoModel.from_config(config))
        backbone.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        ways = saved["pooling"], saved["prefix"], saved["as_written"]
        return cls(saved["name"], saved["config"], _tokenizer(rules), backbone, *ways)

    def description(self) -> dict[str, Any]:
        ways = {"pooling": self.pooling, "prefix": self.prefix, "as_written": self.as_written}
        return {"name": self.name, "config": self.config} | ways

    def weights(self) -> dict[str, np.ndarray]:
        """With the tokenizer, which can take 17 MB."""
        arrays = {name: value.cpu().numpy() for name, value in self.backbone.state_dict().items()}
        return arrays | {"tokenizer": np.frombuffer(self.tokenizer.to_str().encode(), dtype=np.uint8)}

    @property
    def fingerprint(self) -> tuple[Any, ...]:
        """Equal for two copies of an encoder, until one of them is fine-tuned."""
        last = [*self.backbone.parameters()][-1].detach().cpu().numpy().tobytes()
        return self.name, self.pooling, self.prefix, self.as_written, last

    @property
    def dim(self) -> int:
        return self.config.get("hidden_size") or self.config["dim"]

    @property
    def device(self) -> torch.device:
        return next(self.backbone.parameters()).device

    def on(self, device: torch.device) -> "Pretrained":
        """A frozen encoder is shared among models, so it is never changed in place."""
        return self if device == self.device else self.copied(device)

    def copied(self, device: torch.device) -> "Pretrained":
        return replace(self, backbone=copy.deepcopy(self.backbone).to(device))

    def reader(self, rough: bool) -> nn.Module:
        """The quickest form of the backbone on this device, for use without gradients."""
        if rough and has_bfloat16(self.device):
            return copy.deepcopy(self.backbone).bfloat16()
        if rough and has_onednn(self.device):
            return with_layers(self.backbone, EightBitLinear)
        return self._exact_reader

    @cached_property
    def _exact_reader(self) -> nn.Module:
        return with_layers(self.backbone, FloatLinear) if has_onednn(self.device) else self.backbone

    def cut(self, texts: Sequence[str], tokens: Tokens, opens: np.ndarray) -> "WordPieces":
        """`opens` are the tokens at which a stretch starts. The encoder reads each stretch by itself."""
        if self.as_written:
            return WordPieces(self, *_as_written(self, texts, tokens, opens))
        return WordPieces(self, *_spelled(self, tokens))


class WordPieces:
    """Distinct stretches as the encoder's pieces, cut into chunks of about equal length."""

    def __init__(
        self,
        encoder: Pretrained,
        pieces: np.ndarray,
        sizes: np.ndarray,
        offsets: np.ndarray,
        sources: np.ndarray,
    ) -> None:
        """Word `w` is the next `sizes[w]` of `pieces`, and stretch `s` starts at word `offsets[s]`.

        `sources` gives, for each token of the corpus, the word that stands for it.
        """
        self.encoder = encoder
        self.pieces = pieces
        self.sizes = sizes
        self.sources = sources
        first, *_, self.closing = encoder.tokenizer.encode("a").ids
        self.opening = [
            first,
            *encoder.tokenizer.encode(encoder.prefix.strip(), add_special_tokens=False).ids,
        ]
        self.before = np.concatenate([[0], np.cumsum(sizes)])
        lengths = np.diff(offsets)
        totals = np.diff(self.before[offsets]).clip(min=1)
        counts = -(-totals // _CHUNK_PIECES) * (lengths > 0)
        each = partial(np.repeat, repeats=lengths)
        within = (self.before[:-1] - each(self.before[offsets[:-1]])) * each(counts) // each(totals)
        self.chunk_of = each(np.cumsum(counts) - counts) + np.minimum(within, each(counts) - 1)
        self.bounds = np.searchsorted(self.chunk_of, np.arange(counts.sum() + 1))
        self.lengths = np.diff(self.before[self.bounds])

    def states(
        self, pool: Executor | None, *, rough: bool = False, report: Callable[[float], object] | None = None
    ) -> States:
        """`rough` is for training: less precision, and two or three times the speed."""
        encoder = self.encoder
        dtype = torch.float16 if rough or len(self.sources) > _FULL_PRECISION_TOKENS else torch.float32
        table = empty_table(len(self.sizes), encoder.dim, dtype, encoder.device)
        backbone = encoder.reader(rough)

        @torch.no_grad()
        def read(batch: np.ndarray) -> None:
            words, found = self._read(backbone, batch)
            table[send(words, table.device)] = found.to(dtype).to(table.device)

        def read_all(batch_pieces: int) -> None:
            batches = self._batches(np.arange(len(self.lengths)), batch_pieces)
            for done, _ in enumerate((pool.map if pool and encoder.device == CPU else map)(read, batches)):
                if report:
                    report(done / len(batches))

        in_smaller_batches(read_all, _BATCH_PIECES[encoder.device.type])
        return States(self.sources.astype(np.int32), table)

    def states_at(self, places: np.ndarray) -> Tensor:
        """Of some tokens, with gradients."""
        wanted = self.sources[places]
        device = self.encoder.device
        batches = self._batches(np.unique(self.chunk_of[wanted]), _BATCH_PIECES[device.type])
        # The fused kernels' gradients are several times slower on a CPU, and not deterministic on a GPU.
        with sdpa_kernel(SDPBackend.MATH):
            parts = [self._read(self.encoder.backbone, batch) for batch in batches]
        rows = np.zeros(len(self.sizes), dtype=np.int64)  # a word in no chunk has no piece: it gets row 0
        words = np.concatenate([[0], *(words for words, _ in parts)])
        rows[words[1:]] = np.arange(1, len(words))
        blank = torch.zeros(1, self.encoder.dim, device=device)
        return torch.cat([blank, *(states for _, states in parts)])[send(rows[wanted], device)]

    def _batches(self, chunks: np.ndarray, batch_pieces: int) -> list[np.ndarray]:
        """Chunks of like length together, so that little is padding."""
        chunks = chunks[self.lengths[chunks] > 0]
        chunks = chunks[np.argsort(self.lengths[chunks], kind="stable")]
        return [*filter(len, in_runs(chunks, self.lengths[chunks] + 2, batch_pieces))]

    def _read(self, backbone: nn.Module, batch: np.ndarray) -> tuple[np.ndarray, Tensor]:
        """The words of these chunks, and a state for each.

        A word's state is the sum of its pieces', plus an even share of what it takes for a chunk's words to
        add up to the encoder's own pooling, times the number of its pieces.
        """
        put = partial(send, device=self.encoder.device)
        lead = len(self.opening)
        chunk_of, ranks = spread(np.diff(self.bounds)[batch])
        words = self.bounds[batch][chunk_of] + ranks
        has_pieces = self.sizes[words] > 0
        chunk_of = chunk_of[has_pieces]
        words = words[has_pieces]
        lengths = self.lengths[batch]
        rows, columns = spread(lengths)
        ends = lead + lengths
        ids = np.full((len(batch), ends.max() + 1), self.encoder.config.get("pad_token_id") or 0)
        ids[rows, lead + columns] = self.pieces[self.before[self.bounds[batch]][rows] + columns]
        ids[:, :lead] = self.opening
        ids[np.arange(len(batch)), ends] = self.closing
        real = put(np.arange(ids.shape[1]) <= ends[:, None])

        hidden = backbone(input_ids=put(ids), attention_mask=None if np.ptp(ends) == 0 else real)[0].float()
        own = hidden.flatten(0, 1).index_select(0, put(rows * ids.shape[1] + lead + columns))
        if self.encoder.pooling == "cls":
            pooled = hidden[:, 0] * put(ends + 1)[:, None]
        else:
            pooled = (hidden * real[..., None]).sum(1)
        shared = pooled.index_add(0, put(rows), own, alpha=-1) / put(np.bincount(chunk_of))[:, None]
        word_of_piece = spread(self.sizes[words])[0]
        return words, shared.index_select(0, put(chunk_of)).index_add(0, put(word_of_piece), own)


def _as_written(
    encoder: Pretrained, texts: Sequence[str], tokens: Tokens, opens: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The prose of each distinct stretch. A piece belongs to the last token that starts before its end."""
    bounds = np.append(opens, len(tokens.starts))
    rows = np.searchsorted(tokens.offsets, opens, "right") - 1
    lengths = np.diff(bounds)
    leads = opens == tokens.offsets[rows]
    begins = np.where(leads, 0, tokens.starts[opens])
    starts = (tokens.starts - np.repeat(begins, lengths)).astype(np.int32)
    stops = np.where(np.roll(leads, -1), np.iinfo(np.int32).max, np.roll(begins, -1))
    keys = []
    text = ""
    for row, lead, begin, stop, first, last in zip(
        *(each.tolist() for each in (rows, leads, begins, stops, bounds, bounds[1:])), strict=False
    ):
        if lead:
            text = prose(texts[row]).encode("utf-8", "replace").decode()  # Rust takes no lone surrogate
        keys.append((text[begin:stop].rstrip(), starts[first:last].tobytes()))
    distinct = sorted(set(keys))  # so that batches, and with them the rounding, ignore the order of the rows
    numbers = {key: number for number, key in enumerate(distinct)}
    offsets = np.cumsum([0, *(len(places) // starts.itemsize for _, places in distinct)])
    owners, ranks = spread(lengths)
    sources = offsets[np.array([numbers[key] for key in keys], dtype=np.int64)][owners] + ranks

    pieces = [np.zeros(0, np.int32)]
    sizes = [np.zeros(0, np.int64)]
    for first in range(0, len(distinct), _TOKENISED_AT_ONCE):
        stretches, places = zip(*distinct[first : first + _TOKENISED_AT_ONCE], strict=True)
        cut = encoder.tokenizer.encode_batch(stretches, add_special_tokens=False)
        ids = np.fromiter(chain.from_iterable(each.ids for each in cut), np.int32)
        ends = np.fromiter((end for each in cut for _, end in each.offsets), np.int64, len(ids))
        own = offsets[first : first + len(cut) + 1] - offsets[first]
        of_piece = spread(np.array([*map(len, cut)]))[0]
        of_word = spread(np.diff(own))[0]
        word_starts = of_word << 32 | np.frombuffer(b"".join(places), np.int32)
        words = np.maximum(np.searchsorted(word_starts, of_piece << 32 | ends) - 1, own[of_piece])
        kept = np.arange(len(words)) - np.searchsorted(words, words) < _MOST_WORD_PIECES
        pieces.append(ids[kept])
        sizes.append(np.bincount(words[kept], minlength=own[-1]))
    return np.concatenate(pieces), np.concatenate(sizes), offsets, sources


def _spelled(encoder: Pretrained, tokens: Tokens) -> tuple[np.ndarray, ...]:
    """As format 1 read: whole texts, in lower case and without punctuation."""
    used, words = np.unique(tokens.ids, return_inverse=True)
    cut = encoder.tokenizer.encode_batch_fast(
        [f" {tokens.words[word]}" for word in used], add_special_tokens=False
    )
    lists = [each.ids[:_MOST_WORD_PIECES_FORMAT_1] or encoder.tokenizer.encode("").ids[-1:] for each in cut]
    pieces = np.fromiter(chain.from_iterable(lists[word] for word in words.tolist()), np.int32)
    return pieces, np.array([*map(len, lists)], dtype=np.int64)[words], tokens.offsets, np.arange(len(words))


def open_encoder(encoder: Encoder) -> Pretrained:
    """One that is on this computer. The last two stay in memory."""
    folder = encoder.folder
    assert folder is not None
    if missing := [file for file in FILES if not (folder / file).is_file()]:
        raise InputError(
            f"The encoder “{encoder.name}” has no {' or '.join(missing)}. ntma reads safetensors weights "
            f"only: choose an encoder that has all of {', '.join(FILES)}."
        )
    name = folder.resolve().name if Path(encoder.name).is_dir() else encoder.name
    return _open(name, folder.resolve(), tuple((folder / file).stat().st_mtime_ns for file in FILES))


@lru_cache(maxsize=2)
def _open(name: str, folder: Path, _versions: tuple[int, ...]) -> Pretrained:
    from transformers import AutoModel

    def read(file: str) -> dict[str, Any]:
        return json.loads((folder / file).read_text("utf-8")) if (folder / file).is_file() else {}

    config = read("config.json")
    pooling = read(POOLING)
    prompts = read(PROMPTS)
    with _quietly(), torch.random.fork_rng(devices=[]):
        backbone = AutoModel.from_pretrained(
            folder,
            config=_checked(config),
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,
            dtype=torch.float32,
        )
    by_cls = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    prefix = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
    if not prefix and "e5" in name.lower().replace("/", "-").split("-"):
        prefix = "query: "  # E5's files do not say so; its authors ask for this one in clustering
    tokenizer = _tokenizer((folder / "tokenizer.json").read_text("utf-8"))
    return Pretrained(name, config, tokenizer, _ready(backbone), "cls" if by_cls else "mean", prefix)


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would draw a bar, and list the pooler's weights as unused."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _ready(backbone: Any) -> nn.Module:
    backbone.pooler = None
    return backbone.float().eval()


def _tokenizer(rules: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(rules)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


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
