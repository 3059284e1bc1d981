import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from ntma import InputError
from tests.toned import SUBJECTS, reviews

TABLE = reviews(300)
COMPLAINS = TABLE[list(SUBJECTS)].isin(["complaint", "mixed"])
TAGS = COMPLAINS.apply(lambda row: "|".join(row.index[row]), axis=1)


def exported(study, outcome_shown=False):
    """As the coded data file has it."""
    columns = {"ntma_key": study.export_keys(outcome_shown)}
    for topic, name in study.topics["name"].items():
        columns[f"Raises: {name} (#{topic})"] = study.mentioned[topic].astype(int)
        columns[f"Tone: {name} (#{topic})"] = study.feelings[topic].astype("str")
    return pd.DataFrame(columns).iloc[:, ::-1]


@pytest.mark.parametrize(
    "layout",
    [
        TAGS.to_frame("codes"),
        TAGS.str.split("|", expand=True).rename(columns=lambda n: f"Code {n + 1}"),
        COMPLAINS.astype(int),
        TAGS.to_frame("codes").assign(review=TABLE["review"]).sample(frac=1, random_state=0),
    ],
)
def test_each_layout_gives_the_same_codes_as_one_edit(study, layout):
    before = study.mentioned
    preview = study.preview_import(layout, blanks="no topic")
    assert not study.history
    study.import_codes(preview)
    assert (study.mentioned.to_numpy() == COMPLAINS.to_numpy()).all()
    assert len(preview.changes) == (before != study.mentioned).sum(axis=None)
    assert set(study.coded_by) == {"imported"}
    study.undo()
    assert study.mentioned.equals(before)


def test_new_names_become_topics_and_a_partly_coded_file_teaches_the_rest(study):
    is_dirty = TABLE["review"].str.contains("dirty")
    codes = pd.Series(np.where(is_dirty, "Dirt", "Clean enough")).where(TABLE.index < 200)
    done = study.import_codes(codes.to_frame("codes"), hide_others=True)
    assert sorted(done.new_topics) == sorted(study.topics["name"]) == ["Clean enough", "Dirt"]
    assert study.coded_by.eq("detector").tolist() == (TABLE.index >= 200).tolist()
    dirt = study.topics["name"].eq("Dirt").idxmax()
    assert cohen_kappa_score(study.mentioned[dirt][200:], is_dirty[200:]) > 0.8
    study.undo()
    assert len(study.topics) == 4


@pytest.mark.parametrize(
    ("blank", "rows", "coded_by"),
    [
        ("", slice(0, 300, 10), "imported"),
        ("", slice(250, 300), "detector"),
        (None, slice(0, 300, 10), "detector"),
    ],
)
def test_what_a_row_without_a_code_is_taken_to_mean(study, blank, rows, coded_by):
    codes = pd.Series("food", TABLE.index, object)
    codes.iloc[rows] = blank
    study.import_codes(codes)
    assert set(study.coded_by.iloc[rows]) == {coded_by}


def test_one_column_of_ticks_under_the_studys_own_index_is_a_topic(study):
    study.import_codes(pd.DataFrame({"Welcome": study.mentioned[0].astype(int)}))
    assert study.mentioned[4].equals(study.mentioned[0])


def test_a_few_coded_rows_do_not_wreck_the_topics(study):
    before = study.mentioned
    study.import_codes(before.set_axis(list(SUBJECTS), axis=1).astype(int).head(3).reindex(before.index))
    assert (study.mentioned != before).mean(axis=None) < 0.02


def test_only_the_changed_cells_of_its_own_export_count(study, tmp_path):
    sheet = exported(study)
    assert study.import_codes(sheet).edit is None
    added, removed, toned = (
        np.flatnonzero(study.mentioned[0] == side)[n] for n, side in enumerate([0, 1, 1])
    )
    sheet.loc[added, "Raises: food (#0)"] = 1
    sheet.loc[removed, "Raises: food (#0)"] = None
    tone = "mixed" if study.feelings.at[toned, 0] != "mixed" else "praise"
    sheet.loc[toned, "Tone: food (#0)"] = tone.capitalize()
    sheet["Spare"] = pd.Series("x", [7])
    sheet.drop(index=299).sample(frac=1, random_state=0).to_excel(tmp_path / "sheet.xlsx", index=False)
    study.rename(0, "Meals")
    study.set_strictness(1, 4)  # since the export, which therefore differs in cells that nobody touched
    strict = study.mentioned[1]
    assert not strict.equals(sheet["Raises: staff (#1)"] == 1)

    done = study.import_codes(tmp_path / "sheet.xlsx", "Sam")
    own = done.changes[~done.changes["taught"]]
    expected = {(added, "Meals", "added"), (removed, "Meals", "removed"), (toned, "Meals", "tone")}
    assert set(own[["row", "name", "change"]].itertuples(index=False)) == expected | {(7, "Spare", "added")}
    assert study.feelings.at[toned, 0] == tone
    assert study.mentioned[1].equals(strict)
    assert set(study.agreement()["name"]) == {"Spare"}


def test_a_table_without_keys_counts_where_it_differs(study):
    table = study.table().drop(columns=["rating", "prediction"])
    table.loc[5, "mentions_2 wifi"] = 1 - table.loc[5, "mentions_2 wifi"]
    study.import_codes(table)
    assert np.flatnonzero(study.coded_by == "imported").tolist() == [5]


def test_rows_coded_with_the_outcome_in_view_leave_its_tests(study):
    sheet = exported(study, outcome_shown=True)
    sheet.loc[:9, "Raises: food (#0)"] ^= 1
    for table in (
        sheet,
        COMPLAINS.astype(int).where(COMPLAINS.index.to_series() < 10, axis=0).join(TABLE["rating"]),
    ):
        study.import_codes(table)
        digests = study._store.scored.digests
        assert study._snapshot.curation.saw_outcome == set(digests[:10].tolist())
        study.undo()
    assert not study.import_codes(sheet, outcome_seen=False).outcome_seen


def test_two_coders_are_compared_and_a_ruling_settles_a_difference(study):
    second = COMPLAINS.copy()
    second.loc[:19, "wifi"] ^= True
    study.import_codes(COMPLAINS.astype(int), "first")
    study.import_codes(second.astype(int), "second")
    figures = study.agreement().query("coder == 'second' and against == 'first'").set_index("name")
    assert figures.at["wifi", "kappa"] == pytest.approx(cohen_kappa_score(second["wifi"], COMPLAINS["wifi"]))
    assert figures["differ"].tolist() == [0, 0, 20, 0]
    assert study.disagreements()["row"].tolist() == list(range(20))

    study.review(0, np.flatnonzero(COMPLAINS.loc[0]))
    assert set(study.disagreements().query("not settled")["row"]) == set(range(1, 20))
    assert "a person has ruled otherwise" in str(study.import_codes(second.astype(int), "third"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TAGS.head(9).to_frame("codes"), {}, "9 rows and the study 300"),
        (TAGS.to_frame("codes"), {"on": "id"}, "file has no column “id”"),
        (TAGS.to_frame("codes").assign(region="North"), {"on": "region"}, "more than once"),
        (TAGS.to_frame("codes").assign(region="East"), {"on": "region"}, "No row of the file"),
        (TABLE[["year", "rating"]], {}, "No columns of codes"),
        (pd.DataFrame({"mentions_0 food": ["maybe"] * 300}), {}, "Row 2 of the sheet has “maybe”"),
        (pd.DataFrame({"codes": [f"code {n % 250}" for n in range(300)]}), {}, "250"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_changes_nothing(study, table, options, message):
    with pytest.raises(InputError, match=message):
        study.import_codes(table, **options)
    assert not study.history


def test_a_preview_is_refused_once_the_study_has_changed(study):
    preview = study.preview_import(COMPLAINS.astype(int))
    study.merge([0, 1])
    with pytest.raises(InputError, match="changed since this preview"):
        study.import_codes(preview)
