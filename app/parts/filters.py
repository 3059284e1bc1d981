"""Filters and controls. They are kept for the study, so they follow the analyst from page to page."""

from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.text import draw, joined, small
from ntma.analysis.effects import SMALL_BASE
from ntma.report import wording
from ntma.study import Between, Findings, Study

FEW = Markup(' <span class="n-flag" title="This rests on few documents">under {}</span>').format(SMALL_BASE)


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"{state.study_id()}/{name}", "persist_state": "session"}


def filter_menu(study: Study) -> dict[str, Any]:
    """Rows must pass every filter."""
    filters: dict[str, Any] = {}
    if study.columns.empty:
        return filters
    with st.popover("Filter", icon=":material/filter_alt:"), st.container(width=340):
        for column in st.multiselect(
            "Filter by", study.columns.index, placeholder="Choose columns", **_kept("filter")
        ):
            draw(Markup("<b>{}</b>").format(column))
            if (
                rule := _range(column)
                if study.columns.at[column, "kind"] == "number"
                else _values(study, column)
            ):
                filters[column] = rule
    return filters


def _values(study: Study, column: str) -> list[str]:
    levels = study.levels(column).cat.categories
    return st.multiselect(
        "Keep", levels, placeholder="All", label_visibility="collapsed", **_kept(f"keep/{column}")
    )


def _range(column: str) -> Between | None:
    left, right = st.columns(2)
    low = left.number_input("From", value=None, format="%g", **_kept(f"low/{column}"))
    high = right.number_input("To", value=None, format="%g", **_kept(f"high/{column}"))
    return None if low is None and high is None else Between(low, high)


def finding_options(study: Study, *taken: str | None) -> dict[str, Any]:
    """Keywords for `drivers`, `compare` and `trend`. Columns that are `taken` cannot also be controls."""
    options: dict[str, Any] = {"filters": filter_menu(study), "controls": (), "weighted": True}
    if study.columns.empty:
        return options
    free = [column for column in study.columns.index if column not in taken]
    with st.popover("Adjust", icon=":material/tune:"), st.container(width=340):
        controls = st.multiselect(
            "Control for",
            free,
            placeholder="Nothing",
            help="Compares only rows that are alike in these columns.",
            **_kept("controls"),
        )
        options["controls"] = tuple(column for column in controls if column in free)
        if study.corpus.roles.weight:
            options["weighted"] = st.toggle("Use the survey weights", True, **_kept("weighted"))
    return options


def show_filters(filters: dict[str, Any]) -> None:
    """A closed menu must not hide that the page shows only some rows."""
    if not filters:
        return
    rules = (f"{column}: {_in_words(rule)}" for column, rule in filters.items())
    draw(Markup('<p><span class="n-flag">Filtered</span> {}</p>').format(joined(rules, "; ")))


def _in_words(rule: Between | list[str]) -> str:
    if not isinstance(rule, Between):
        return " or ".join(rule)
    ends = (("from", rule.low), ("up to", rule.high))
    return " ".join(f"{word} {end:,.10g}" for word, end in ends if end is not None)


def clearest_first(tests: pd.DataFrame) -> pd.DataFrame:
    """Those that stand out from chance, and within each half the largest."""
    return tests.sort_values(["significant", "estimate"], key=abs, ascending=False)


def fine_print(findings: Findings) -> Markup:
    return small(f"{findings.basis} {findings.note}")


def verdict(significant: bool, small_base: bool) -> Markup:
    return Markup("<b>Yes</b>" if significant else "No") + (FEW if small_base else "")


def mean_score(value: float, n: int) -> Markup:
    return Markup(wording.number(value)) + (FEW if 0 < n < SMALL_BASE else "")
