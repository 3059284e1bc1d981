"""Counts in words. Each leads with the best figure that the study knows, and says whether it is checked."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ntma.report.wording import counted, listed, quoted, whole_percent, with_share

NAMED = 3  # topics in a sentence
FEWEST_FELT = 5  # complaints, for a topic to be named for them
CLEARLY = 2  # standard errors, by which praise must outnumber complaints


def out_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({whole_percent(count / total)})" if total else "0 of 0"


def count_in_words(row: Any, *, with_base: bool = False) -> str:
    """For a row of `Study.mentions().table`, as a Series or from `itertuples`."""
    if not getattr(row, "checked", False):
        return (out_of if with_base else with_share)(int(row.mentions), int(row.out_of))
    count = best_count(row)
    base = f" of {int(row.out_of):,}" if with_base else ""
    return f"about {count:,}{base} ({whole_percent(count / row.out_of)}; {certainty_of_count(row)})"


def best_count(row: Any) -> int:
    return int(
        row["count"] if isinstance(row, pd.Series) else row.count
    )  # a Series has a method of that name


def certainty_of_count(row: Any) -> str:
    return f"95% interval {row.count_low:,.0f} to {row.count_high:,.0f}; {int(row.mentions):,} listed"


def tone_parts(row: Any) -> dict[str, Any]:
    """Parts that do not overlap, for a bar: a row's `complaint` and `praise` both include its `mixed`."""
    return {
        "complaint": row.complaint - row.mixed,
        "mixed": row.mixed,
        "neutral": row.neutral,
        "praise": row.praise - row.mixed,
    }


def check_in_words(counts: pd.DataFrame) -> str:
    """From `Study.mentions().table` or `Study.checked_counts()`."""
    checked = counts[counts["checked"]]
    unchecked = counts[~counts["checked"]]
    more = unchecked["more_to_check"].max()
    if checked.empty and not counts["n_checked"].any():
        return f"These counts are unchecked. To check them, review {counted(more, 'random answer')}."
    if checked.empty:
        least = unchecked["more_to_check"].min()
        return (
            f"These counts are unchecked: {counted(counts['n_checked'].max(), 'random answer')} cannot yet "
            f"correct them. Review {least:,} more."
        )
    words = f"Counts are corrected from {counted(checked['n_checked'].max(), 'random answer')}"
    if len(unchecked):
        words += f", except for {counted(len(unchecked), 'topic')}: review {more:,} more for those"
    refuted = [quoted(name) for name in checked["name"][checked["refuted"]]]
    if len(refuted) > NAMED:
        refuted = [counted(len(refuted), "topic")]
    if refuted:
        words += f". The check refutes the listed answers of {listed(refuted)}, so no finding rests on them"
    return f"{words}."


def most_raised(counts: pd.DataFrame) -> str:
    """From `charts.topic_counts`. Only stable subjects are named."""
    top = counts[counts["may_lead"] & (counts["count"] > 0)].head(NAMED)
    if top.empty:
        return "No topic is both a subject and stable, so read the counts with care."
    first, *others = top.itertuples()

    def amount(row: Any) -> str:
        if row.checked and row is not first:  # which has said what the range is
            return f"about {row.count:,} ({certainty_of_count(row).removeprefix('95% interval ')})"
        if counts["checked"].any() and not row.checked:
            return f"an unchecked {count_in_words(row)}"
        return count_in_words(row)

    shares = [f"{amount(first)} raise {quoted(first.name)}"]
    shares += [f"{amount(row)} {quoted(row.name)}" for row in others]
    return f"Of {counted(first.out_of, 'answer')}, {listed(shares)}."


def by_tone(counts: pd.DataFrame) -> Iterator[str]:
    """A large subject has many complaints and much praise alike, so each count stands beside the other."""
    if "complaint" not in counts:
        return
    subjects = counts[counts["may_lead"] & ~counts["refuted"]]
    unchecked = " Tone is unchecked." if counts["checked"].any() else ""
    criticised = subjects[subjects["complaint"] >= FEWEST_FELT].nlargest(NAMED, "complaint")
    if len(criticised):
        yield f"Most complained of: {listed(map(_complaints, criticised.itertuples()))}.{unchecked}"
    surplus = subjects["praise"] - subjects["complaint"]
    clear = surplus > CLEARLY * (subjects["praise"] + subjects["complaint"]) ** 0.5
    praised = subjects.loc[surplus[clear].nlargest(NAMED).index]
    if len(praised):
        yield f"More praised than complained of: {listed(map(_praise, praised.itertuples()))}.{unchecked}"


def _complaints(row: Any) -> str:
    but = f", though {row.praise:,} praise it" if row.praise > row.complaint else ""
    return f"{quoted(row.name)} ({counted(row.complaint, 'answer')}{but})"


def _praise(row: Any) -> str:
    return f"{quoted(row.name)} ({row.praise:,} against {row.complaint:,})"
