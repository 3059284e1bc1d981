import io
import re
import zipfile

import numpy as np
import pandas as pd
import pypdfium2
import pytest
import typst
from python_calamine import CalamineWorkbook

from ntma import InputError, Study, read_corpus
from ntma.report import (
    FORMATS,
    ReportOptions,
    methods_paragraph,
    render_report,
    typesetting,
    wording,
    write_report,
)
from tests.report.conftest import survey

QUOTED = "THAT of these"


def sheets(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }
    return {name: pd.DataFrame(cells[1:], columns=cells[0]) for name, cells in rows.items()}


def files(data, **options):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: pd.read_csv(archive.open(name), **options) for name in archive.namelist()}


def contents(study, format, **options):
    """Everything in the file, hidden or not, with its spaces evened out."""
    data = render_report(study, format, ReportOptions(**options)).data
    if format == "pdf":
        text = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))
    elif format == "html":
        text = data.decode()
    else:
        archive = zipfile.ZipFile(io.BytesIO(data))
        text = " ".join(archive.read(name).decode() for name in archive.namelist())
    return " ".join(text.split())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["classified", "scored", "tagged", "unlabelled"])
def test_by_default_text_is_quoted_and_contacts_and_other_columns_are_not(kind, format, request):
    text = contents(request.getfixturevalue(kind), format)
    assert all(shown in text for shown in (QUOTED, "[e-mail]", "[phone]", "North"))
    assert not any(hidden in text for hidden in ("jo@", "555-0123", "(212)", "Confidential remark"))


@pytest.mark.parametrize("format", FORMATS)
def test_without_text_none_is_in_the_file(classified, format):
    text = contents(classified, format, include_text=False, columns=["text", "id"])
    assert not any(
        hidden in text for hidden in (QUOTED, "[e-mail]", "jo@", "document,term_id", ">North<", ",North")
    )
    assert "parcel" in text


def test_chosen_sections_columns_and_no_masking(classified):
    options = ReportOptions(sections=["documents"], columns=["private"], mask_contacts=False)
    found = sheets(render_report(classified, "xlsx", options).data)
    assert list(found) == ["About", "Documents"]
    assert list(found["Documents"].columns[:5]) == ["document", "text", "kind", "private", "status"]
    assert found["Documents"]["text"][0] == classified.corpus.texts[0]
    page = contents(classified, "html", sections=["methods", "topics"])
    assert re.findall(r'<section id="(\w+)"', page) == ["topics", "methods"]
    assert len(page) < 100_000


def test_the_workbook_holds_the_studys_numbers(classified):
    found = sheets(render_report(classified, "xlsx").data)
    documents, shares = found["Documents"], classified.shares.to_numpy()
    assert "id" not in documents
    assert list(documents["status"][-2:]) == ["blank", "non-answer"]
    written = documents.filter(regex=r"^topic_\d").replace("", np.nan).to_numpy(float)
    np.testing.assert_allclose(written, shares, atol=1e-5)
    assert list(found["Topics"]["share"]) == pytest.approx(list(classified.topics["share"]))
    assert list(found["Drivers"]["estimate"]) == pytest.approx(list(classified.drivers().table["estimate"]))
    assert list(found["Groups by region"]["high"]) == pytest.approx(
        list(classified.compare("region").table["high"])
    )
    assert found["Metrics"]["score"][0] == pytest.approx(classified.scores.value)
    frex = found["Topic words"].query("topic == 2 and ranked_by == 'frex'")["term"]
    assert list(frex[:5]) == list(classified.topic_words(2, 5, by="frex")["term"])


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
    assert f"{wording.score('r2', scored.scores.value)} R² on unseen documents" in text
    for topic, title in wording.topic_titles(scored).items():
        assert f"{title} {wording.percent(scored.topics['share'][topic])}" in text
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
    assert re.findall(r"<h3>(.*?)</h3>", page) == ["Both together", editable.topic_names[0]]
    paragraph, facts = methods_paragraph(editable), editable.methods()
    for expected in ("merged topics 1 and 3.", "hid topic 2.", "seed 0", "240 rows", "1 blank", "torch "):
        assert expected in paragraph
    assert all(facts[key] in paragraph for key in ("data_hash", "citation", "command"))


def test_cards_show_stability_without_being_asked(editable):
    (editable.folder / "stability.json").unlink(missing_ok=True)
    assert contents(editable, "html", sections=["topics"]).count("Stability 100%") == 4


def test_the_summary_warns_of_an_unstable_topic_that_it_names(editable):
    (editable.folder / "stability.json").write_text('{"runs": 10, "came_back": [1, 0.2, 1, 1]}', "utf-8")
    editable.rename(1, "Shaky")
    assert "1 of 4. Of those named above, read “Shaky” with care." in contents(
        editable, "html", sections=["summary"]
    )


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
    with pytest.raises(InputError, match=r"\.html, \.pdf, \.xlsx, \.zip"):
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
