"""The pretrained encoders on offer, and what one would cost. Imports no torch, so that pages can ask."""

from dataclasses import dataclass

MOST_FROZEN_WORDS = 5_000_000  # a frozen encoder's reading of every word is held in memory


@dataclass(frozen=True)
class Encoder:
    name: str  # on the Hugging Face hub
    megabytes: int
    words_a_second: int  # on two laptop cores


# Sentence encoders that are small enough for a laptop.
ENGLISH = Encoder("sentence-transformers/all-MiniLM-L6-v2", 91, 6_000)
MULTILINGUAL = Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480, 2_500)


@dataclass(frozen=True)
class Offer:
    encoder: Encoder
    seconds: int  # a rough estimate, without the download and without a GPU
    possible: bool  # the corpus is within the limit for a CPU
    recommended: bool


def default_encoder(language: str) -> Encoder:
    return ENGLISH if language == "en" else MULTILINGUAL


def offer(language: str, n_texts: int, mean_words: float, n_labelled: int) -> Offer:
    """Pretraining pays where the corpus teaches little: on short texts, and with few labels."""
    encoder, words = default_encoder(language), n_texts * mean_words
    seconds = round(30 + words / encoder.words_a_second)
    pays = n_labelled > 0 and (mean_words <= 40 or n_labelled <= 1_000)
    return Offer(encoder, seconds, words <= MOST_FROZEN_WORDS, pays and seconds <= 600)
