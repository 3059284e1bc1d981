import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx import Presentation

from ntma import InputError
from ntma.report import FORMATS, ReportOptions, render_report
from ntma.study.anonymity import identifying_cells
from tests.report.conftest import survey, train
from tests.report.reading import contents, files

PEOPLE = ("dave", "okonkwo", "acacia", "priya")


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    """One person works in Legal and one answered in 2009. Most who write of staff name their manager."""
    table = survey()
    table["text"] = table["text"].str.partition("\n")[0]
    naming = (table.index % 4 == 3) & (table.index % 20 != 3) & (table.index < 236)
    table.loc[naming, "text"] += " Dave Okonkwo shouts, and Okonkwo sulks."
    table.loc[0, "text"] += " I am Priya Raghunathan of 14 Acacia Avenue."
    table["region"] = table["region"].mask(table.index == 7, "Legal")
    table.loc[11, "year"] = 2009
    study = train(tmp_path_factory.mktemp("staff"), table, label="score", task="regression")
    study.measure_stability(runs=1)
    study.describe(0, "As in: ring Priya Raghunathan on 212 555 0123")
    assert "okonkwo" in " ".join(study.topics["words"].explode())
    return study


@pytest.mark.parametrize(("format", "include_text"), [*((name, True) for name in FORMATS), ("zip", False)])
def test_no_format_names_a_person_or_a_group_of_one(staff, format, include_text):
    text = contents(staff, format, include_text=include_text)
    text = re.sub(r"<script>.*?</script>", "", text, flags=re.S)  # the chart library has words of its own
    assert not [word for word in (*PEOPLE, "555 0123") if word in text.lower()]
    assert not re.search(r"\bLegal\b", text)
    assert "North" in text
    assert "group of fewer than 5 answers" in text
    assert ("As in: ring [name] on [phone]" in text) == (include_text and format in ("xlsx", "zip"))


def test_rows_stay_and_lose_only_the_cells_that_single_someone_out(staff):
    found = files(render_report(staff, "zip", ReportOptions(sections=["trends", "documents"])).data)
    documents = found["documents.csv"]
    assert len(documents) == 240
    assert list(np.flatnonzero(documents["region"].isna())) == [7]
    assert documents["year"].isna()[11]
    assert documents["year"].notna().mean() > 0.9
    assert found["trends.csv"]["n"].min() >= 5


def test_the_minimum_and_the_masking_of_names_can_be_lifted(staff):
    text = contents(staff, "zip", sections=["topics", "documents"], smallest_group=1, mask_names=False)
    assert all(shown in text for shown in ("Legal", "Dave Okonkwo", "[phone]"))


def test_a_filter_may_not_single_someone_out(staff):
    with pytest.raises(InputError, match="Fewer than 5 answers pass the filter"):
        render_report(staff, "html", ReportOptions(filters={"region": ["Legal"]}))


def quoted_rows(study, **options):
    page = contents(study, "html", sections=["topics"], **options)
    assert "[name]" not in "".join(re.findall("<blockquote.*?</blockquote>", page))
    return [int(number) - 1 for number in re.findall(r"Document (\d+)", page)]


def test_quotes_name_no_one_and_a_struck_one_is_replaced_and_appears_nowhere(staff):
    before = quoted_rows(staff)
    after = quoted_rows(staff, struck=before[:1])
    assert before[0] not in after
    assert len(after) >= len(before)
    words = staff.corpus.texts[before[0]][:40]
    for format, section in (("html", "map"), ("zip", "documents")):
        assert words in contents(staff, format, sections=[section])
        assert words not in contents(staff, format, sections=[section], struck=before[:1])


def test_a_topic_with_chosen_quotes_gets_its_slide_however_small(editable):
    added = editable.add_topic("Tracking", examples=["tracking doorstep"])
    editable.set_kind(added, "context")
    row = int(np.flatnonzero(editable.mentioned[added])[0])
    for quotes in ({}, {added: [row]}):
        deck = Presentation(
            io.BytesIO(
                render_report(editable, "pptx", ReportOptions(sections=["topics"], quotes=quotes)).data
            )
        )
        assert any(slide.shapes.title.text.startswith("Tracking:") for slide in deck.slides) == bool(quotes)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(["a", "a", "b", "c", None])] * 3), min_size=1, max_size=60))
def test_what_a_row_still_shows_is_true_of_at_least_five(rows):
    table = pd.DataFrame(rows, columns=list("xyz"))
    shown = table.mask(identifying_cells(dict(table.items())))
    for _, row in shown.iterrows():
        if len(known := row.dropna()):
            assert (table[known.index] == known).all(axis=1).sum() >= 5
