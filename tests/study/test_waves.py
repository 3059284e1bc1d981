"""Matching a wave's columns, refusing what would count twice, and taking a wave out again."""

import shutil

import numpy as np
import pandas as pd
import pytest

from ntma import InputError, Study, read_corpus
from ntma.cli import main
from ntma.corpus import read_chunks
from ntma.corpus.matching import questions_of, same_text
from tests.corpora import planted

BEST = "What do you like best?"
LEAST = "What do you like least?"
REWORDED = "What did you like best about us?"


def survey(n, seed):
    rng = np.random.default_rng(seed)
    columns = {
        BEST: planted(n, 8, seed).texts,
        LEAST: planted(n, 16, seed + 100).texts,
        "rating": rng.integers(1, 6, n),
        "date": pd.date_range(f"{2020 + seed}-01-01", periods=n),
        "wt": rng.uniform(200, 400, n).round(1),
        "region": rng.choice(["North", "South"], n),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waves")
    for name, question in (("best", BEST), ("least", LEAST)):
        corpus = read_corpus(survey(100, 0), text=question, weight="wt")
        Study.train(
            corpus, folder / name, link="one", preset="offline", n_topics=4, settings={"max_steps": 5}
        )
    return folder


@pytest.fixture
def study(trained, tmp_path):
    return Study.open(shutil.copytree(trained, tmp_path / "studies") / "best")


def test_a_guessed_text_gives_way_to_the_studys_question_and_a_reworded_one_is_asked_for(study):
    wave = survey(40, 1)
    reworded = wave.rename(columns={BEST: REWORDED})
    assert read_corpus(wave).text_column == LEAST
    for table in (reworded, wave.drop(columns=BEST)):
        with pytest.raises(InputError, match="not clear which"):
            study.check_wave(read_corpus(table))
    with pytest.raises(InputError, match="not clear which"):
        next(read_chunks(reworded, likely_text=[BEST]))
    study.check_wave(read_corpus(reworded), columns={BEST: REWORDED})
    study.add_wave(read_corpus(wave))
    assert study.corpus.texts[100:] == wave[BEST].tolist()


def test_a_renumbered_question_is_found_by_its_wording(tmp_path):
    def export(codes):
        rows = [
            codes,
            f"{BEST},{LEAST}",
            '"{""ImportId"":""a""}","{""ImportId"":""b""}"',
            "kind staff,long wait",
        ]
        (tmp_path / "a.csv").write_text("\n".join(rows))
        return read_corpus(tmp_path / "a.csv")

    assert same_text(export("Q2,Q1"), ["Q1"], questions_of(export("Q1,Q2"))) == ("Q2",)


def test_renamed_columns_are_asked_for_and_then_kept(study):
    wave = survey(40, 1)
    wave["rating"] = wave["rating"].map("{}.0".format)
    renamed = read_corpus(
        wave.rename(columns={"rating": "Q9", "date": "EndDate", "wt": "w2", "region": "Area"})
    )
    with pytest.raises(InputError, match="“Q9” looks like it"):
        study.add_wave(renamed)
    with pytest.raises(InputError, match="“w2” looks like it"):
        study.add_wave(renamed, columns={"rating": "Q9"})
    with pytest.raises(InputError, match="cannot stand for two"):
        study.add_wave(renamed, columns={"rating": "Q9", "wt": "Q9"})
    study.add_wave(renamed, columns={"rating": "Q9", "wt": "w2", "region": "Area"})
    both = study.corpus
    assert both.labels[100:].tolist() == wave["rating"].astype(float).tolist()
    assert both.dates[100:].tolist() == wave["date"].tolist()
    assert both.weights[100:].tolist() == wave["wt"].tolist()
    assert both.column("region")[100:].tolist() == wave["region"].tolist()


def test_a_wave_that_lacks_columns_still_counts_and_says_so(study):
    mean = study.corpus.weights.mean()
    study.add_wave(read_corpus(survey(40, 1)[[BEST]]), "Autumn")
    assert study.corpus.weights[100:] == pytest.approx(mean, rel=1e-3)
    assert "no “rating” in “Autumn”" in study.findings_basis and "no “date”" in study.findings_basis
    assert len(study.compare_waves().table)


def test_a_file_is_not_added_twice(study):
    with pytest.raises(InputError, match="already, as “Wave 1”"):
        study.check_wave(read_corpus(survey(100, 0)[::-1]))
    with pytest.raises(InputError, match="would count twice"):
        study.check_wave(read_corpus(pd.concat([survey(100, 0), survey(40, 1)])))
    for overlapping in (survey(100, 0)[:80], pd.concat([survey(100, 0)[20:], survey(90, 1)])):
        with pytest.raises(InputError, match="would count twice"):
            study.check_wave(read_corpus(overlapping))


def test_removing_waves_gives_the_study_back(study):
    study.rename(0, "First")
    study.review(3, [1])
    table = study.table()
    before = study.findings_basis, study.corpus.roles, study.corpus.notes, study.methods()["command"]
    weights = study.finding_rows
    study.add_wave(read_corpus(survey(40, 1).assign(extra="x")), "Spring")
    with_spring = study.table()
    study.add_wave(read_corpus(survey(30, 2)), "Autumn")
    study.review(150, [0, 2])
    with pytest.raises(InputError, match="The last wave is “Autumn”"):
        study.remove_wave("Spring")
    assert study.remove_wave() == "Autumn"
    pd.testing.assert_frame_equal(study.table(), with_spring)
    assert study.remove_wave() == "Spring"
    study.verify()
    pd.testing.assert_frame_equal(study.table(), table)
    pd.testing.assert_series_equal(study.finding_rows, weights)
    assert (
        study.findings_basis,
        study.corpus.roles,
        study.corpus.notes,
        study.methods()["command"],
    ) == before
    assert study.waves.empty and len(study.history) == 2
    with pytest.raises(InputError, match="none to remove"):
        study.remove_wave()


def test_linked_questions_share_a_wave_on_the_command_line(study, tmp_path):
    wave = survey(40, 1)
    wave.rename(columns={LEAST: "Dislikes"}).to_csv(tmp_path / "a.csv", index=False)
    adding = ["add-wave", str(study.folder), str(tmp_path / "a.csv")]
    assert main(adding) != 0
    assert not study.replaced
    assert main([*adding, "--column", LEAST, "Dislikes"]) == 0
    assert Study.open(study.folder.with_name("least")).corpus.texts[100:] == wave[LEAST].tolist()
    assert main(["remove-wave", str(study.folder)]) == 0
    assert [len(Study.open(folder).corpus) for folder, _ in study.questions] == [100, 100]
