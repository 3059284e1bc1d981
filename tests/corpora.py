"""Corpora whose true topics are known."""

from dataclasses import dataclass

import numpy as np

THEMES = {
    "delivery": "parcel courier van depot shipping tracking doorstep driver box postage",
    "price": "cost expensive cheap discount invoice refund voucher budget fee bargain",
    "staff": "friendly rude manager cashier polite helpful waiter trained smile attitude",
    "website": "login password browser checkout page button loading crash menu search",
}
FILLERS = ["the", "and", "was", "very", "not", "my", "it"]


@dataclass
class Planted:
    texts: list
    themes: list
    ratings: list
    tags: list


def planted(n=240, words=20, seed=0):
    """Each text is mostly one theme with a little of a second. Its rating follows the first."""
    rng, names = np.random.default_rng(seed), list(THEMES)
    corpus = Planted([], [], [], [])
    for _ in range(n):
        first, second = rng.choice(len(names), 2, replace=False)
        pools = [THEMES[names[first]].split(), THEMES[names[second]].split(), FILLERS]
        mixed = rng.random() < 0.3
        picks = rng.choice(3, words, p=[0.55, 0.25, 0.2] if mixed else [0.8, 0, 0.2])
        corpus.texts.append(" ".join(rng.choice(pools[pick]) for pick in picks).capitalize() + ".")
        corpus.themes.append(names[first])
        corpus.ratings.append(float(2 * first + rng.normal(0, 0.3)))
        corpus.tags.append(sorted(names[theme] for theme in (first, second)[: 1 + mixed]))
    return corpus


def tiny_encoder(folder):
    """A tiny BERT with random weights, saved in `folder`, which cuts each word after its third letter."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import BertConfig, BertModel

    words = " ".join(THEMES.values()).split()
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        ".",
        ",",
        "query",
        ":",
        *sorted({p for w in words for p in (w[:3], f"##{w[3:]}")}),
    ]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=160, **sizes)).save_pretrained(
        folder
    )
    return folder


def clauses(n=240, seed=0):
    """Texts of one to three sentences, each on a theme of its own. Gives them, and each one's themes."""
    rng = np.random.default_rng(seed)
    themes = [rng.choice(list(THEMES), rng.integers(1, 4), replace=False).tolist() for _ in range(n)]
    sentences = (
        [" ".join(rng.choice(THEMES[theme].split(), 5)).capitalize() for theme in own] for own in themes
    )
    return [". ".join(own) + "." for own in sentences], themes
