"""Settings of the model, for a first training and for a retraining.

Each function starts its widgets from `saved` keywords of `Study.train`, and returns them as they are now.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from app.parts.text import draw, small
from ntma.corpus import Corpus
from ntma.model.settings import MOST_TOPICS
from ntma.text.language import as_languages, known_languages, language_name, stop_words
from ntma.text.tokens import split_words
from ntma.workspace import wanted_encoder

PRESETS = {
    "default": "By meaning",
    "offline": "By words only",
    "tam": "Whole documents (TAM)",
    "paper": "As in the TAM paper",
    "pretrained": "By meaning",
}
TONES = {
    "complaints": "Mostly complaints",
    "praise": "Mostly praise",
    "varied": "Varied",
    "off": "Not to be given a tone",
}
DEVICES = {"auto": "A GPU if there is one", "cpu": "The CPU", "cuda": "The GPU"}
Options = Mapping[str, Any]


def preset_setting(
    saved: Options, detected: Sequence[str], key: str, *, long_texts: bool = False
) -> dict[str, Any]:
    """Says what would be downloaded, before anything is."""
    current = saved.get("preset", "default")
    presets = ["pretrained" if current == "pretrained" else "default", "offline", "tam", "paper"]
    row = st.container(horizontal=True, vertical_alignment="bottom", key="preset")
    preset = row.radio(
        "Read the texts",
        presets,
        presets.index(current),
        format_func=PRESETS.__getitem__,
        horizontal=True,
        key=f"{key}-preset",
    )
    words = _cost_of(preset, saved, detected)
    if long_texts and preset != "tam":
        words += " These texts are long: for topics of each as a whole, try “Whole documents”."
    row.html(str(small(words)))
    return {"preset": preset}


def _cost_of(preset: str, saved: Options, detected: Sequence[str]) -> str:
    if preset == "offline":
        return "Quickest, and downloads nothing. It misses what is said in other words, and gives no tone."
    if preset == "tam":
        return (
            "Better for long texts, such as articles and abstracts, and for topics that should explain a "
            "label. Not for short answers or your own list of topics. It downloads nothing."
        )
    if preset == "paper":
        return "The model as in Wang and Yang's paper, for comparison. Slow, and downloads nothing."
    encoder = wanted_encoder({**saved, "preset": preset}, detected)
    if encoder is None or encoder.is_downloaded:
        return "The best topics, and their tone. Its encoder is on this computer: nothing to download."
    return (
        f"The best topics, and their tone. It downloads an encoder of {encoder.megabytes} MB, once, from "
        "Hugging Face; your texts are not sent. With no connection, it reads by words only."
    )


def tone_setting(label: str, saved: str, guessed: str, key: str) -> str:
    """Left automatic, training guesses again with what the encoder reads in the answers."""
    names = {"auto": f"{TONES[guessed]} (guessed)"} | TONES
    return st.selectbox(
        label,
        list(names),
        list(names).index(saved),
        format_func=names.__getitem__,
        help="This settles a plain answer such as “Parking”: a complaint, praise, or neither. "
        "Clear praise and clear complaints are read as such anyway. You can change it after training.",
        key=f"{key}-tone",
    )


def names_language_setting(saved: Options, given: Any, detected: Sequence[str], key: str) -> dict[str, Any]:
    """Names are in the first of the languages. `given` is what the expert settings say of them."""
    languages = as_languages(given) or list(detected)
    if len(languages) < 2:
        return {}
    first = [*as_languages(saved.get("language", "auto")), *languages][0]
    chosen = st.selectbox(
        "Name the topics in",
        languages,
        languages.index(first) if first in languages else 0,
        format_func=language_name,
        help="A topic holds answers in every language. Its name is a phrase from those in this one.",
        key=f"{key}-names-{'-'.join(sorted(languages))}",
        width=320,
    )
    return {} if chosen == languages[0] else {"language": list(dict.fromkeys([chosen, *languages]))}


def topic_settings(saved: Options, key: str) -> dict[str, Any]:
    def words_box(label: str, name: str, help: str) -> list[str]:
        words = ", ".join(split_words(saved.get(name)))
        return split_words(
            st.text_area(label, words, 68, key=f"{key}-{name}", help=help, placeholder="Separated by commas")
        )

    st.session_state.setdefault(f"{key}-n_topics", saved.get("n_topics"))
    left, right = st.columns(2)
    with left:
        n_topics = st.number_input(
            "Number of topics",
            1,
            MOST_TOPICS,
            None,  # only a box that starts empty can be emptied
            placeholder="Chosen to suit the texts",
            help="After training, the Quality page can compare several numbers for you.",
            key=f"{key}-n_topics",
        )
        seeds = st.text_area(
            "Seed words",
            "\n".join(", ".join(split_words(words)) for words in _lists(saved.get("seed_words"))),
            height=150,
            placeholder="delivery, late, courier\nprice, cost, expensive",
            help="Each line starts a topic of its own from those words.",
            key=f"{key}-seed_words",
        )
    with right:
        help = "Added to the stop words. They stay out of the topics; the predictor still reads them."
        ignore_words = words_box("Words to ignore", "ignore_words", help)
        help = "Taken off the stop list, so that they can be topic words."
        keep_words = words_box("Stop words to keep", "keep_words", help)
    return {
        "n_topics": n_topics,
        "ignore_words": ignore_words,
        "keep_words": keep_words,
        "seed_words": [words for line in seeds.splitlines() if (words := split_words(line))],
    }


def _lists(seed_words: Any) -> Any:
    return seed_words.values() if isinstance(seed_words, Mapping) else seed_words or ()


def expert_settings(saved: Options, corpus: Corpus, detected: Sequence[str], key: str) -> dict[str, Any]:
    with st.container(horizontal=True):
        options = _split_setting(saved, corpus, key)
        given = as_languages(saved.get("language", "auto"))
        languages = st.multiselect(
            "Languages",
            sorted({*known_languages(), *given}, key=language_name),
            given,
            format_func=language_name,
            placeholder=f"Detected: {', '.join(map(language_name, detected))}",
            select_all=False,
            help="They choose the stop words and the encoder.",
            key=f"{key}-language",
        )
        devices = list(dict.fromkeys([*DEVICES, device := saved.get("device", "auto")]))
        options["device"] = st.selectbox(
            "Run on",
            devices,
            devices.index(device),
            format_func=lambda name: DEVICES.get(name, name),
            key=f"{key}-device",
        )
        options["random_state"] = st.number_input(
            "Random seed",
            0,
            2**32 - 1,
            saved.get("random_state") or 0,
            help="The same seed gives the same model.",
            key=f"{key}-random_state",
        )
    with st.popover("See the stop words", type="tertiary"):
        draw(small(", ".join(sorted(stop_words(languages or list(detected)))) or "There is no stop list."))
    return options | {"language": languages or "auto"}


def _split_setting(saved: Options, corpus: Corpus, key: str) -> dict[str, Any]:
    """The choices do not depend on the roles, so that changing a role never changes the split."""
    if not (corpus.roles.label or saved.get("split_column") or saved.get("split_by_time")):
        return {}
    splits: dict[str, dict[str, Any]] = {"A random fifth": {}, "The latest fifth": {"split_by_time": True}}
    splits |= {f"As marked in “{name}”": {"split_column": name} for name in corpus.table}
    current = [index for index, split in enumerate(splits.values()) if split.items() <= saved.items()][-1]
    help = "These rows test the model. A column that marks them holds “train” and “test”."
    chosen = st.selectbox("Rows to hold out", list(splits), current, help=help, key=f"{key}-split")
    return {"split_column": None, "split_by_time": False} | splits[chosen]
