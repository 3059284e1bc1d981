"""Which passages a report quotes for a topic."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from ntma.errors import InputError
from ntma.report.content.blocks import Quote
from ntma.report.content.material import Material
from ntma.report.highlight import excerpt
from ntma.report.options import MOST_QUOTES
from ntma.text.contacts import Finder

_LENGTH = 260
_CANDIDATES = 4 * MOST_QUOTES


def chosen_rows(material: Material, topic: int) -> Sequence[int]:
    """A choice saved on the Export page may have been outdated by an edit or a filter, and then lapses."""
    given = material.options.quotes
    saved = material.study.report_choices.get("quotes", {})
    rows = saved.get(str(topic)) if given is None else given.get(topic)
    if not rows or not material.options.include_text:
        return []
    usable = set(material.study.passages(topic)["row"]).intersection(material.rows)
    if given is not None and (wrong := [row for row in rows if row not in usable]):
        raise InputError(
            f"Row {wrong[0]} is not counted under topic {topic} here, so it cannot be quoted for it."
        )
    return [row for row in rows if row in usable and row not in material.struck]


def _quote(material: Material, topic: int, passage: Any, mask: Finder | None) -> Quote:
    row = int(passage.Index)
    text = material.study.documents["text"].iloc[row]
    lit = excerpt(text, [(passage.start, passage.end)], topic, length=_LENGTH, mask=mask)
    source = f"Document {row + 1:,}"
    if pd.notna(passage.tone):
        source = f"{passage.tone.capitalize()} · {source}"
    return Quote(lit, source, row)


def _candidates(material: Material, topic: int, tone: str | None) -> pd.DataFrame:
    """Typical passages, best first, and whether each `needs_a_mask`."""
    n_wanted = _CANDIDATES + len(material.struck)
    found = material.study.quotes(topic, n_wanted, tone=tone, filters=material.filters)
    found = found.drop(list(material.struck), errors="ignore")
    quote = partial(_quote, material, topic)
    needs_a_mask = [quote(one, material.masker.find) != quote(one, None) for one in found.itertuples()]
    found["needs_a_mask"] = pd.Series(needs_a_mask, found.index, bool)
    return found.sort_values("needs_a_mask", kind="stable")


def _typical(material: Material, topic: int) -> pd.DataFrame:
    """With tone, both sides get a word, the commoner first. A passage that names someone comes last."""
    found = _candidates(material, topic, None)
    if material.study.has_tone:
        sizes = material.largest.loc[topic, ["complaint", "praise"]].sort_values(ascending=False)
        sides = pd.concat([_candidates(material, topic, tone).assign(side=tone) for tone in sizes.index])
        in_turn = sides.iloc[sides.groupby("side").cumcount().argsort(kind="stable")]
        found = pd.concat([in_turn, found]).sort_values("needs_a_mask", kind="stable")
    found = found[~found.index.duplicated()]
    if not found["needs_a_mask"].all():
        found = found[~found["needs_a_mask"]]
    return found.head(MOST_QUOTES)


def quotes(material: Material, topic: int) -> list[Quote]:
    if not material.options.include_text:
        return []
    if rows := chosen_rows(material, topic):
        passages = material.study.passages(topic).drop_duplicates("row").set_index("row").loc[rows]
        passages["tone"] = passages["feeling"]
    else:
        passages = _typical(material, topic)
    return [_quote(material, topic, passage, material.masker.find) for passage in passages.itertuples()]
