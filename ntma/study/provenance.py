"""The facts that a methods paragraph needs, and the command that makes the study again."""

import hashlib
import json
import platform
import shlex
from collections.abc import Collection
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd

from ntma import __version__
from ntma.corpus import NON_ANSWERS, Corpus
from ntma.study.codes import as_typed
from ntma.study.edits import Ruling
from ntma.study.splitting import Split
from ntma.study.store import Manifest
from ntma.study.topics import Topics

if TYPE_CHECKING:
    from ntma.model import TopicModel

CITATION = "Wang and Yang (2020), “Neural Topic Model with Attention for Supervised Learning”, AISTATS"
PACKAGES = ("torch", "numpy", "scipy", "scikit-learn", "pandas", "umap-learn")
FLAGS = {
    "n_topics": "--topics",
    "preset": "--preset",
    "random_state": "--seed",
    "language": "--language",
    "split_column": "--split-column",
    "tone": "--tone",
}


def record(corpus: Corpus, model: "TopicModel", split: Split) -> dict[str, Any]:
    """What must be noted at training time, because versions move on and the model is slow to load."""
    versions = {"ntma": __version__, "python": platform.python_version()}
    return {
        "source": corpus.name,
        "data_hash": data_hash(corpus.table),
        "split": split.description,
        "language": model.language_,
        "languages": model.languages_,
        "text_column": corpus.text_column,
        "question": corpus.descriptions.get(corpus.text_column, corpus.text_column),
        "method": model.method_,
        "preset": model.preset,
        "seed": model.random_state,
        "labels_shaped_topics": split.shape_topics,
        "versions": versions | {package: version(package) for package in PACKAGES},
    }


def data_hash(table: pd.DataFrame) -> str:
    """SHA-256 of the column names and cells as read, so the same for any encoding or separator."""
    digest = hashlib.sha256()
    for name, column in table.items():
        digest.update(json.dumps(str(name)).encode())
        for start in range(0, len(column), 50_000):
            cells = column.iloc[start : start + 50_000].astype("str").fillna("")
            digest.update(("\0".join(cells.tolist()) + "\0").encode())
    return digest.hexdigest()


def findings_basis(split: Split, supervised: bool) -> str:
    used = split.finding_weights > 0
    if not used.any():
        return (
            "Labels shaped this model's topics and it may have trained on these rows, so comparisons would "
            "invent findings. If it did not train on them, apply it again and say so."
        )
    rows = f"{used.sum():,} answers"
    if not split.shape_topics:
        return f"All {rows}" + (". No label shaped the topics." if supervised else ".")
    if (split.names[used] == "unlabelled").any():
        return (
            f"The {rows} that were held out or have no label: their labels did not shape the topics. "
            "Held-out rows are weighted up to stand for the training rows."
        )
    return f"The {rows} that were held out: their labels did not shape the topics."


def methods(
    manifest: Manifest, corpus: Corpus, rows: pd.DataFrame, topics: Topics, rulings: Collection[Ruling]
) -> dict[str, Any]:
    roles = corpus.roles
    splits = rows["split"].value_counts()
    return manifest.provenance | {
        "rows": len(rows),
        "row_counts": manifest.row_counts,
        **{f"n_{name}": int(splits.get(name, 0)) for name in ("train", "test", "unlabelled")},
        "text_columns": list(roles.text),
        "label_column": roles.label,
        "task": manifest.outcome and manifest.outcome.task,
        "unit": roles.unit,
        "weight": roles.weight,
        "n_topics": manifest.n_topics,
        "n_terms": len(manifest.terms),
        "n_tokens": int(rows["n_tokens"].sum()),
        "removed_words": {reason: len(words) for reason, words in manifest.removed_words.items()},
        "options": manifest.options,
        "merged": [members for members in topics.members.values() if len(members) > 1],
        "hidden": sorted(topics.frame.hidden),
        "added": [topic for topic in topics.frame.made if topic not in topics.frame.parents],
        "split_topics": sorted({parent[0] for parent in topics.frame.parents.values()}),
        "n_reviewed": len(rulings),
        "n_reviewed_at_random": sum(ruling.random for ruling in rulings),
        "waves": manifest.waves.sizes if manifest.waves else {},
        "by_passage": manifest.by_passage,
        "device": manifest.device,
        "created": manifest.created,
        "citation": CITATION,
        "command": _command(corpus, manifest) if "train" in splits else None,
    }


def _command(corpus: Corpus, manifest: Manifest) -> str:
    """It trains on the first wave's file, which lacks the column that names the waves."""
    roles = corpus.roles
    options = manifest.options
    waves = manifest.waves
    segments = [name for name in roles.segments if not waves or name != waves.column]
    file_name = manifest.provenance.get("first_file", corpus.file_name)
    parts: list[list[Any]] = [["ntma", "train", file_name or "FILE", "--out", "study"]]
    parts += [["--text", name] for name in roles.text]
    for role in ("label", "date", "unit"):
        parts.append([f"--{role}", column] if (column := getattr(roles, role)) else [f"--no-{role}"])
    parts += [["--segment", name] for name in segments] or [["--no-segments"]]
    single: dict[str, object] = {
        "--task": roles.task,
        "--weight": roles.weight,
        "--sheet": corpus.sheet,
        "--decimal": roles.decimal,
    }
    single |= {flag: ({"random_state": 0} | options).get(name) for name, flag in FLAGS.items()}
    if isinstance(single["--language"], list):
        single["--language"] = ",".join(single["--language"])
    parts += [[flag, value] for flag, value in single.items() if value not in (None, "auto")]
    several = {
        "--scale": roles.scale,
        "--missing": roles.options().get("missing"),
        "--ignore-words": options.get("ignore_words"),
        "--keep-words": options.get("keep_words"),
    }
    parts += [
        [flag, *([values] if isinstance(values, str) else values)]
        for flag, values in several.items()
        if values
    ]
    if not roles.missing and not roles.missing_guessed:
        parts.append(["--missing"])
    if roles.non_answers != NON_ANSWERS:
        parts.append(["--non-answers", *roles.non_answers])
    if roles.day_first is not None:
        parts.append(["--day-first" if roles.day_first else "--month-first"])
    if options.get("split_by_time"):
        parts.append(["--split-by-time"])
    if not options.get("shape_topics", True):
        parts.append(["--no-shape-topics"])
    parts += [["--code", line] for line in as_typed(options.get("code_frame") or ()).splitlines()]
    parts += [["--seed-words", ",".join(words)] for words in options.get("seed_words") or ()]
    parts += [
        ["--setting", f"{key}={json.dumps(value)}"] for key, value in (options.get("settings") or {}).items()
    ]
    return " ".join(_shell_word(str(word)) for part in parts for word in part)


def _shell_word(word: str) -> str:
    """Double quotes where they will do, since Windows knows no others."""
    posix = shlex.quote(word)
    return f'"{word}"' if posix != word and not set(word) & set('"$`\\!%') else posix
