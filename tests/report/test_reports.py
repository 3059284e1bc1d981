import errno
import os
import re
import time

import numpy as np
import pandas as pd
import pypdfium2
import pytest
import typst

from ntma import InputError, Study, read_corpus
from ntma.analysis import projection
from ntma.report import (
    FORMATS,
    ReportOptions,
    methods_paragraph,
    render_report,
    typesetting,
    wording,
    write_report,
)
from ntma.study import store
from tests.report.conftest import survey, train
from tests.report.reading import contents, files, sheets

QUOTED = "THAT of these"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["classified", "scored", "tagged", "unlabelled"])
def test_by_default_text_is_quoted_and_contacts_and_other_columns_are_not(kind, format, request):
    text = contents(request.getfixturevalue(kind), format)
    assert all(shown in text for shown in (QUOTED, "[e-mail]", "[phone]", "North"))
    assert not any(
        hidden in text for hidden in ("jo@", "555-0123", "(212)", "Confidential remark", "ID-0007")
    )


@pytest.mark.parametrize("format", FORMATS)
def test_without_text_none_is_in_the_file(classified, format):
    text = contents(classified, format, include_text=False, columns=["text", "id", "why"])
    assert not any(
        hidden in text
        for hidden in (QUOTED, "[e-mail]", "jo@", '"document","term_id"', ">North<", '"North"', "Because of")
    )
    assert "parcel" in text


def test_chosen_sections_columns_and_no_masking(classified):
    options = ReportOptions(sections=["documents"], columns=["private"], mask_contacts=False)
    found = sheets(render_report(classified, "xlsx", options).data)
    assert list(found) == ["About", "Documents"]
    assert list(found["Documents"].columns[:5]) == ["Document", "text", "kind", "private", "Status"]
    assert found["Documents"]["text"][0] == classified.corpus.texts[0]
    page = contents(classified, "html", sections=["methods", "topics"])
    assert re.findall(r'<section id="(\w+)"', page) == ["topics", "methods"]
    assert len(page) < 100_000


def test_a_column_of_open_answers_goes_with_the_text_and_ids_stay(classified):
    options = ReportOptions(sections=["documents"], columns=["id", "why", "region"], include_text=False)
    report = render_report(classified, "zip", options)
    assert list(files(report.data)["documents.csv"].columns[:5]) == [
        "document",
        "id",
        "kind",
        "region",
        "status",
    ]
    assert report.warnings == ["Left out with the text, as open answers: “why”."]


def test_the_workbook_holds_the_studys_numbers_under_plain_headings(classified):
    found = sheets(render_report(classified, "xlsx").data)
    documents, topics = found["Documents"], found["Topics"].set_index("Topic number")
    assert [name for table in found.values() for name in table.columns if "_" in name] == ["ntma_key"]
    assert list(documents["Status"][-2:]) == ["blank", "non-answer"]
    for topic, name in classified.topics["name"].items():
        shares = documents[f"Share of text: {name}"].replace("", np.nan).to_numpy(float)
        np.testing.assert_allclose(shares, classified.shares[topic], atol=1e-5)
        assert list(documents[f"Raises: {name} (#{topic})"][:-2]) == list(
            classified.mentioned[topic][:-2].astype(int)
        )
    assert topics["Raised by"].to_dict() == classified.mentioned.sum().to_dict()
    assert list(found["Drivers"]["Estimate"]) == pytest.approx(list(classified.drivers().table["estimate"]))
    highs = list(classified.compare("region").table["high"])
    assert list(found["Groups by region"]["95% interval to"]) == pytest.approx(highs)
    assert found["Metrics"]["Score"][0] == pytest.approx(classified.scores.value)
    words = found["Topic words"]
    frex = words["Term"][(words["Topic number"] == 2) & (words["Ranked by"] == "frex")]
    assert list(frex[:5]) == list(classified.topic_words(2, 5, by="frex")["term"])


def test_a_class_named_label_keeps_the_confusion_tables_row_names(tmp_path):
    study = train(tmp_path, survey().replace({"kind": {"App": "label"}}), label="kind")
    table = files(render_report(study, "zip", ReportOptions(sections=["scores"])).data)["confusion.csv"]
    assert list(table["label"]) == list(study.confusion().index)
    assert list(table["Predicted label"]) == list(study.confusion()["label"])


def test_a_filter_holds_for_every_figure_and_is_stated(scored):
    north = scored.corpus.table["region"] == "North"
    options = {"filters": {"region": ["North"]}}
    found = files(render_report(scored, "zip", ReportOptions(**options)).data)
    rows = set(np.flatnonzero(north) + 1)
    assert (
        set(found["documents.csv"]["document"]) == rows >= set(found["document_term_matrix.csv"]["document"])
    )
    assert (
        found["topics.csv"].set_index("topic")["mentions"].to_dict()
        == scored.mentioned[north].sum().to_dict()
    )
    assert list(found["drivers.csv"]["estimate"]) == pytest.approx(
        list(scored.drivers(**options).table["estimate"])
    )
    assert "North" in found["about.csv"]["description"][0]
    page = contents(scored, "html", sections=["summary", "topics", "examples"], **options)
    assert f"Of {(north & scored.answers).sum()} answers" in page
    assert {int(number) for number in re.findall(r"Document (\d+)", page)} <= rows


def test_no_segment_goes_missing_without_a_word(tmp_path):
    study = train(tmp_path, survey(), segments=("id", "private"), label=None)
    page = contents(study, "html", sections=["groups"])
    assert "“id”" in page
    assert "“private” could not be tested" in page


def test_people_come_first_and_the_models_checks_last(scored, classified):
    page = contents(scored, "html", conclusion="Fix the parcels.\n\nThen the bills.")
    assert re.findall(r'<section id="(\w+)"', page) == [
        *("summary", "conclusion", "topics", "drivers", "groups", "trends", "map", "ldavis"),
        *("banner", "scores", "examples", "data", "methods"),
    ]
    assert 'Fix the parcels.</p> <p class="plain">Then the bills.' in page
    summaries = [contents(study, "html", sections=["summary"]) for study in (scored, classified)]
    assert ["This study predicts" in summary for summary in summaries] == [False, True]
    assert "No person has checked the counts" in summaries[0]


def quoted_under(page, title):
    card = page.split(f"<h3>{title}</h3>")[1].split("</article>")[0]
    return [int(number) - 1 for number in re.findall(r"Document (\d+)", card)]


def test_the_user_chooses_quotes_and_a_choice_that_no_longer_holds_lapses(editable):
    title, raising = editable.topic_names[1], np.flatnonzero(editable.mentioned[1]).tolist()
    stranger = int(np.flatnonzero(~editable.mentioned[1])[0])
    page = contents(editable, "html", sections=["topics"], quotes={1: [raising[9], raising[2]]})
    assert quoted_under(page, title) == [raising[9], raising[2]]
    with pytest.raises(InputError, match=f"Row {stranger} is not counted"):
        contents(editable, "html", sections=["topics"], quotes={1: [stranger]})
    editable.save_report_choices({"quotes": {"1": [stranger, raising[5]]}, "conclusion": "Saved words."})
    page = contents(Study.open(editable.folder), "html", sections=["topics"])
    assert quoted_under(page, title) == [raising[5]]
    assert "Saved words." in page


def test_one_report_covers_several_questions(scored, tmp_path):
    other = train(tmp_path, survey().rename(columns={"text": "else"}).head(200), text="else", label="score")
    options = {"sections": ["summary", "topics", "methods"]}
    page = contents([scored, other], "html", **options)
    titles = [
        f"{title}: {asked}" for title in ("Summary", "The topics", "Methods") for asked in ("text", "else")
    ]
    assert re.findall("<h2>(.*?)</h2>", page) == titles
    assert re.findall(r"Of (\d+) answers", page) == ["238", "200"]
    found = sheets(render_report([scored, other], "xlsx", ReportOptions(**options)).data)
    assert [set(found[f"({number}) Topics"]["Out of"]) for number in (1, 2)] == [{238}, {200}]


def test_a_read_only_study_gets_its_map_and_progress_is_shown(editable, monkeypatch):
    def refuse(*args, **keywords):  # permissions would not stop a test that runs as root
        raise PermissionError(errno.EACCES, "Permission denied")

    for name in ("map.parquet", "stability.json"):
        (editable.folder / name).unlink(missing_ok=True)
    before, steps = sorted(editable.folder.iterdir()), []
    monkeypatch.setattr(projection, "project", lambda shares, **_: shares[:, :2])
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    report = render_report(Study.open(editable.folder), "html", progress=steps.append)
    assert all(words in report.data for words in (b"Coloured by topic", b"Stability "))
    assert sorted(editable.folder.iterdir()) == before
    fractions = [step.fraction for step in steps]
    assert fractions == sorted(fractions)
    assert "Laying out the map" in {step.stage for step in steps}


@pytest.mark.parametrize("format", FORMATS)
def test_progress_gives_no_share_to_work_that_is_already_done(editable, format):
    editable.measure_stability(runs=1)
    render_report(editable, format, progress=(steps := []).append)
    fractions = [step.fraction for step in steps]
    assert (steps[1].stage, fractions[1], fractions) == ("Summary", 0, sorted(fractions))
    assert max(np.diff([0, *fractions, 1])) < 0.25


def test_the_zip_holds_beta_and_the_counts(classified):
    found = files(render_report(classified, "zip").data, keep_default_na=False)
    beta, counts = found["beta.csv"], found["document_term_matrix.csv"]
    assert list(beta["term"]) == classified.terms
    np.testing.assert_allclose(beta.filter(like="topic_").T, classified.beta, rtol=1e-6)
    rebuilt = np.zeros(classified.counts.shape)
    rebuilt[counts["document"] - 1, counts["term_id"] - 1] = counts["count"]
    assert (rebuilt == classified.counts.toarray()).all()
    assert set(found) - {"about.csv"} <= set(found["about.csv"]["item"])


def test_the_pdf_holds_the_studys_numbers_and_only_vector_figures(scored):
    text = contents(scored, "pdf")
    assert f"This model {scored.outcome.write_score(scored.scores.value)}" in text
    for topic, count in scored.mentioned.sum().items():
        assert f"{scored.topic_names[topic]} {count} of 238" in text
    pages = pypdfium2.PdfDocument(render_report(scored, "pdf").data)
    assert not any(isinstance(item, pypdfium2.PdfImage) for page in pages for item in page.get_objects())


def test_markup_stays_text_in_the_pdf(hostile, markup):
    text = contents(hostile, "pdf").replace(" ", "")
    opening = hostile.quotes(0, 1)["quote"].iloc[0].removeprefix(markup)[:10]
    for source in ("label", "outcome", "column", opening):
        assert f"{markup} {source}".replace(" ", "") in text
    assert markup[:76].replace(" ", "") in text
    assert b"/URI" not in render_report(hostile, "pdf").data


def test_no_cell_is_a_formula(hostile, markup):
    assert not re.search("<f[ >]", contents(hostile, "xlsx"))
    documents = sheets(render_report(hostile, "xlsx").data)["Documents"]
    assert documents[f"{markup} outcome"][1] == f"{markup} label"
    tables = files(render_report(hostile, "zip").data, header=None, dtype=str, keep_default_na=False)
    cells = [cell for table in tables.values() for cell in table.to_numpy().ravel()]
    assert not any(cell.startswith("=") for cell in cells)
    assert {f"'{markup} {source}" for source in ("label", "group", "outcome", "column")} <= set(cells)
    assert all(re.fullmatch(r"\w+\.csv", name) for name in tables)


def test_edits_reach_the_report_and_its_methods(editable):
    editable.merge([1, 3], "Both together")
    editable.hide(2)
    page = contents(editable, "html", sections=["topics"])
    assert re.findall(r"<header><h3>(.*?)</h3>", page) == ["Both together", editable.topic_names[0]]
    paragraph, facts = methods_paragraph(editable), editable.methods()
    for expected in ("topics 1 and 3 into “", "hid topic 2.", "seed 0", "240 rows", "1 as “blank”", "torch "):
        assert expected in paragraph
    assert all(facts[key] in paragraph for key in ("data_hash", "citation", "command"))


def test_cards_show_stability_without_being_asked(editable):
    (editable.folder / "stability.json").unlink(missing_ok=True)
    assert contents(editable, "html", sections=["topics"]).count("Stability 100%") == 4


def test_an_unstable_topic_never_leads_and_is_not_passed_over_in_silence(editable):
    largest = editable.topics["mentions"].idxmax()
    came_back = [0.2 if topic == largest else 1 for topic in editable.topics.index]
    editable._store.save(store.STABILITY, store.Stability(10, np.array(came_back)))
    editable.rename(largest, "Shaky")
    page = contents(editable, "html", sections=["summary"])
    assert page.count("Shaky") == 1
    assert "Left out as unstable or as no subject: “Shaky”" in page


def test_right_to_left_names_leave_the_numbers_after_them_in_place():
    assert wording.quoted("Price") == "“Price”"
    assert wording.quoted("السعر") == "“السعر”\N{LEFT-TO-RIGHT MARK}"


def test_a_missing_font_is_named(editable, monkeypatch):
    monkeypatch.setattr(typesetting, "installed_fonts", lambda: typst.Fonts(include_system_fonts=False))
    editable.rename(0, "Happy 😀")
    assert (
        "Noto Color Emoji" in render_report(editable, "pdf", ReportOptions(sections=["topics"])).warnings[0]
    )
    assert "Happy [U+1F600]" in contents(editable, "pdf", sections=["topics"])
    with pytest.raises(InputError, match="Install Noto Sans CJK"):
        render_report(editable, "pdf", ReportOptions(sections=["methods"], title="酒店评论" * 20))


def test_the_suffix_picks_the_format(classified, tmp_path):
    assert write_report(classified, tmp_path / "Report.PDF", ReportOptions(sections=["summary"])) == []
    assert (tmp_path / "Report.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match=r"\.html, \.pdf, \.pptx, \.xlsx, \.zip"):
        write_report(classified, tmp_path / "report.docx")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sections": ["topic"]}, "no section 'topic'"),
        ({"sections": []}, "at least one"),
        ({"sections": ["scores"]}, "nothing to show"),
        ({"columns": ["Region"]}, "no column 'Region'"),
    ],
)
def test_mistaken_options_are_named(unlabelled, options, message):
    with pytest.raises(InputError, match=message):
        render_report(unlabelled, "html", ReportOptions(**options))


def applied(study, table, folder, **roles):
    corpus = read_corpus(table, **{"text": "text", "label": None, "date": None, "unit": None} | roles)
    return Study.from_model(study.model, corpus, folder / "applied", unseen=True)


def test_masking_leaves_ids_and_numbers_whole(classified, tmp_path):
    table = survey(8).assign(id="FA-1234567-19", user_id="jo@example.org", spend="123.4567", tel="555-0123")
    options = ReportOptions(sections=["documents"], columns=["id", "user_id", "spend", "tel"])
    data = render_report(applied(classified, table, tmp_path), "zip", options).data
    row = files(data, dtype=str)["documents.csv"].loc[0, list(options.columns)]
    assert list(row) == ["FA-1234567-19", "[e-mail]", "123.4567", "[phone]"]


def test_notes_quote_nothing_that_was_left_out(classified, tmp_path):
    table = survey(40)[["text", "year"]].astype(str)
    table.loc[0, "year"] = "a “private” matter"
    path = tmp_path / "export.csv"
    path.write_text("Overheard remark\n\n" + table.to_csv(index=False), encoding="utf-8")
    study = applied(classified, path, tmp_path, date="year")
    shown = [
        [
            word in contents(study, "html", sections=["data"], **options)
            for word in ("Overheard", "matter", "In “year”")
        ]
        for options in ({}, {"columns": []}, {"include_text": False})
    ]
    assert shown == [[True, True, True], [True, False, True], [False, False, True]]


def test_a_saved_model_is_not_said_to_be_trained_on_the_data(classified, tmp_path):
    text = contents(applied(classified, survey(8), tmp_path), "html", sections=["data", "methods"])
    assert "We applied a saved model of 4 topics" in text
    assert not any(wrong in text for wrong in ("“None”", "learned from 0", "trained on 0", "We fitted"))


def test_the_map_gives_a_hidden_topics_documents_to_no_other(editable):
    theirs, before = editable.documents["topic"] == 2, editable.map.names
    editable.hide(2)
    assert editable.documents["topic"][theirs.fillna(False)].isna().all()
    pd.testing.assert_frame_equal(editable.map.names, before.drop(2))
    assert "No topic shown" in contents(editable, "html", sections=["map"])


def test_the_analysts_own_coding_reaches_every_format(editable):
    added = editable.add_topic("Tracking", examples=["tracking doorstep"])
    rows = editable.to_review(100, checking=True)
    for row in rows:
        editable.review(row, editable.mentioned.columns[editable.mentioned.loc[row]])
    count, checked = editable.mentioned[added].sum(), editable.checked_counts().dropna(subset="estimate")
    found = sheets(render_report(editable, "xlsx").data)
    assert found["Documents"][f"Raises: Tracking (#{added})"].replace("", 0).sum() == count > 0
    assert list(np.flatnonzero(found["Documents"]["Reviewed"])) == sorted(rows)
    assert "Tracking" in list(found["Code frame"]["Name"])
    written = found["Checked counts"].set_index("Topic number")["Estimate"]
    assert written.to_dict() == pytest.approx(checked["estimate"].to_dict())
    for format in ("html", "pptx"):
        text = contents(editable, format, sections=["summary", "topics", "methods"], appendix=True)
        for words in ("We added “Tracking”", "reviewed the topics of 100 documents", "Corrected estimate"):
            assert words in text
        assert "Counts are corrected from 100 random answers" in text
        best = checked.loc[checked["estimate"].idxmax()]
        assert f"Of 238 answers, about {best['estimate']:.0f} (" in text
        assert f"raised by about {best['estimate']:.0f} of 238" in text or format == "html"
