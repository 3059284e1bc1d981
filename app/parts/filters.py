"""The filter and the adjustments. They live in the address, so they follow from page to page and reload."""

import json
import math
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from app import address
from app.parts.text import draw, small
from ntma.analysis.effects import SMALL_BASE
from ntma.report import wording
from ntma.report.sentences import filters_in_words
from ntma.study import Between, Filters, Study
from ntma.study.observations import TONE_COUNTED

FEW = Markup(' <span class="n-flag" title="This rests on few answers">under {}</span>').format(SMALL_BASE)
MEASURES = {
    None: "Automatic",
    "mentions": "All mentions",
    "complaints": "Complaints",
    "praise": "Praise",
    "share": "Share of text",
}
MEASURE_HELP = "Automatic counts the answers that raise a topic, unless each is so long that it raises most."


def current_filters(study: Study) -> dict[str, Any]:
    """The filter in force. Rows must pass every column's rule."""
    return {column: rule for column, rule in _rules(study).items() if rule not in ([], Between())}


def filter_menu(study: Study) -> dict[str, Any]:
    if study.columns.empty:
        return {}
    rules = _rules(study)
    with st.popover("Filter", icon=":material/filter_alt:"), st.container(width=320):
        st.multiselect(
            "Filter by",
            study.columns.index,
            placeholder="Choose columns",
            **_bound("filter", "columns", list(rules), _keep_columns),
        )
        for column, rule in rules.items():
            draw(Markup("<b>{}</b>").format(column))
            if not isinstance(rule, Between):
                st.multiselect(
                    "Keep",
                    study.group_names(column),
                    placeholder="All",
                    label_visibility="collapsed",
                    **_bound("filter", f"keep/{column}", rule, partial(_set, column)),
                )
                continue
            for place, label, end in zip(st.columns(2), ("From", "To"), ("low", "high"), strict=True):
                bound = _bound(
                    "filter", f"{end}/{column}", getattr(rule, end), partial(_set_end, column, end)
                )
                place.number_input(label, value=None, format="%g", **bound)
    return current_filters(study)


def finding_options(study: Study, *taken: str | None, toned: bool = True) -> dict[str, Any]:
    """Keywords for `drivers`, `compare` and `trend`. A control that is `taken` is kept, but not used."""
    offered = [measure for measure in MEASURES if (toned and study.has_tone) or measure not in TONE_COUNTED]
    measure = address.select("Count", "measure", offered, MEASURES.__getitem__, width=190, help=MEASURE_HELP)
    filters = filter_menu(study)
    controls, weighted = adjust_menu(study, *taken)
    return _without_defaults(weighted, filters=filters, controls=controls, measure=measure)


def adjust_menu(study: Study, *taken: str | None) -> tuple[tuple[str, ...], bool]:
    """The controls to use, and whether to use the weights."""
    controls = _among(_read("adjust").get("controls"), study.columns.index)
    with st.popover("Adjust", icon=":material/tune:"), st.container(width=320):
        st.multiselect(
            "Control for",
            study.columns.index,
            placeholder="Nothing",
            help="Compares only rows that are alike in these columns.",
            **_bound("adjust", "controls", controls, partial(_set, "controls")),
        )
        if resting := [column for column in controls if column in taken]:
            draw(small(f"Not used here, as this page compares by it: {wording.listed(resting)}."))
        weighted = _weights_toggle(study)
    return tuple(column for column in controls if column not in taken), weighted


def banner_options(study: Study) -> dict[str, Any]:
    """Keywords for `crosstab`, which counts answers and adjusts for nothing."""
    measure = None
    if study.has_tone:
        offered = ["mentions", *TONE_COUNTED]
        measure = address.select("Count", "measure", offered, MEASURES.__getitem__, width=190)
    filters = filter_menu(study)
    return _without_defaults(_weights_toggle(study), filters=filters, measure=measure)


def _weights_toggle(study: Study) -> bool:
    weighted = _read("adjust").get("weighted") is not False
    if study.corpus.roles.weight:
        bound = _bound("adjust", "weighted", weighted, partial(_set, "weighted"))
        st.toggle("Use the survey weights", **bound)
    return weighted


def _without_defaults(weighted: bool, **options: Any) -> dict[str, Any]:
    """So that a result is shared with the pages that ask with no options."""
    chosen = {name: value for name, value in options.items() if value}
    return chosen if weighted else chosen | {"weighted": False}


def show_filters(filters: Filters | None, controls: tuple[str, ...] = ()) -> None:
    """A closed menu must not hide that the page shows only some rows, or adjusted figures."""
    line = Markup('<p><span class="n-flag">{}</span> {} · <a href="{}">Clear</a></p>')
    if filters:
        draw(line.format("Filtered", filters_in_words(filters), address.here(filter=None, page=None)))
    if controls:
        draw(line.format("Adjusted", f"for {wording.listed(controls)}", address.here(adjust=None)))


def mean_score(value: float, n: int) -> Markup:
    return Markup(wording.number(value)) + (FEW if 0 < n < SMALL_BASE else "")


def _rules(study: Study) -> dict[str, Any]:
    """Also the columns that have no rule yet. What does not fit, in a typed address, is passed over."""
    rules: dict[str, Any] = {}
    for column, rule in _read("filter").items():
        if column not in study.columns.index:
            continue
        if study.columns.at[column, "kind"] == "number":
            ends = rule if isinstance(rule, dict) else {}
            rules[column] = Between(_finite(ends.get("low")), _finite(ends.get("high")))
        else:
            rules[column] = _among(rule, study.group_names(column))
    return rules


def _among(chosen: object, options: Any) -> list[str]:
    names = [name for name in chosen if isinstance(name, str)] if isinstance(chosen, list) else []
    return [name for name in dict.fromkeys(names) if name in options]


def _finite(value: object) -> float | None:
    return value if isinstance(value, float) and math.isfinite(value) else None


def _read(parameter: str) -> dict[str, Any]:
    try:
        saved = json.loads(st.query_params.get(parameter, "{}"), parse_int=float)
    except (ValueError, RecursionError):
        return {}
    return saved if isinstance(saved, dict) else {}


def _bound(parameter: str, name: str, value: object, changed: Any) -> dict[str, Any]:
    """Keywords for a widget that shows `value`, and writes `changed(saved, new value)` to the address."""
    key = f"{parameter}/{name}"
    st.session_state[key] = value

    def write() -> None:
        saved = changed(_read(parameter), st.session_state[key])
        address.change(
            **{parameter: json.dumps(saved, ensure_ascii=False, separators=(",", ":")) if saved else None}
        )

    return {"key": key, "on_change": write}


def _set(name: str, saved: dict[str, Any], value: object) -> dict[str, Any]:
    return saved | {name: value}


def _set_end(column: str, end: str, saved: dict[str, Any], value: float | None) -> dict[str, Any]:
    ends = saved.get(column)
    return saved | {column: (ends if isinstance(ends, dict) else {}) | {end: value}}


def _keep_columns(saved: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    return {column: saved.get(column, []) for column in columns}
