"""Settings of the model, for a first training and for a retraining."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st
from markupsafe import Markup

from app.parts.jobs import duration
from app.parts.text import draw, small
from ntma.corpus import Corpus, Profile
from ntma.encoders import offer
from ntma.text.stop_words import stop_words

PRESETS = {"default": "Standard", "paper": "As published (slower)"}
CHARACTERS_A_WORD = 1.5  # in Chinese and Japanese
DEVICES = {"auto": "A GPU if there is one", "cpu": "The CPU", "cuda": "The GPU"}


def words_box(label: str, words: Sequence[str] | None, **widget: Any) -> list[str]:
    typed = st.text_area(label, ", ".join(words or ()), height=68, **widget)
    return split_words(typed)


def split_words(typed: str) -> list[str]:
    return [word.strip() for word in typed.replace("\n", ",").split(",") if word.strip()]


def topic_settings(current: Mapping[str, Any]) -> dict[str, Any]:
    left, right = st.columns(2)
    with left:
        n_topics = st.number_input(
            "Number of topics",
            2,
            500,
            current.get("n_topics"),
            placeholder="Chosen to suit the texts",
            help="After training, the Quality page can compare several numbers for you.",
        )
        seeds = st.text_area(
            "Seed words",
            "\n".join(", ".join(words) for words in current.get("seed_words", ())),
            height=150,
            placeholder="delivery, late, courier\nprice, cost, expensive",
            help="Each line starts a topic of its own from those words.",
        )
    with right:
        ignore_words = words_box(
            "Words to ignore",
            current.get("ignore_words"),
            placeholder="Separated by commas",
            help="Added to the stop words. They stay out of the topics; the predictor still reads them.",
        )
        keep_words = words_box(
            "Stop words to keep",
            current.get("keep_words"),
            placeholder="Separated by commas",
            help="Taken off the stop list, so that they can be topic words.",
        )
    return {
        "n_topics": n_topics,
        "ignore_words": ignore_words,
        "keep_words": keep_words,
        "seed_words": [words for line in seeds.splitlines() if (words := split_words(line))],
    }


def pretrained_toggle(read: Profile) -> bool:
    """Nothing is downloaded unless this is switched on."""
    words = read.mean_length / (CHARACTERS_A_WORD if read.length_unit == "characters" else 1)
    terms = offer(read.language, read.usable, words, read.labelled)
    cost = (
        f"Adds a pretrained language model. It downloads {terms.encoder.megabytes} MB, once, "
        "from Hugging Face; your texts are not sent. "
    )
    cost += (
        f"Training takes about {duration(terms.seconds)} on a laptop."
        if terms.possible
        else "This much text needs a GPU."
    )
    badge = Markup('<span class="n-flag">Recommended here</span> ') if terms.recommended else Markup()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        chosen = st.toggle("More accurate, slower")
        draw(small(badge + cost))
    return chosen


def expert_settings(corpus: Corpus, read: Profile, *, pretrained: bool) -> dict[str, Any]:
    """Keywords for `Study.train`."""
    options = topic_settings({})
    splits: dict[str, dict[str, Any]] = {"A random fifth": {}}
    if corpus.roles.date:
        splits["The latest fifth"] = {"split_by_time": True}
    splits |= {
        f"As marked in “{name}”": {"split_column": name}
        for name in corpus.table
        if name not in corpus.roles.text
    }
    with st.container(horizontal=True):
        if corpus.roles.label:
            help = "These rows test the model. A column that marks them holds “train” and “test”."
            options |= splits[st.selectbox("Rows to hold out", list(splits), help=help)]
        options["preset"] = (
            "pretrained"
            if pretrained
            else st.selectbox("Model", list(PRESETS), format_func=PRESETS.__getitem__)
        )
        language = st.text_input("Language code", placeholder=read.language, max_chars=2).strip().lower()
        options["language"] = language or "auto"
        options["device"] = st.selectbox("Run on", list(DEVICES), format_func=DEVICES.__getitem__)
        options["random_state"] = st.number_input(
            "Random seed", 0, 2**31 - 1, help="The same seed gives the same model."
        )
    with st.popover("See the stop words", type="tertiary"):
        draw(
            small(
                ", ".join(sorted(stop_words(language or read.language))) or "This language has no stop list."
            )
        )
    return options
