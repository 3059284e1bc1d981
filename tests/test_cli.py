import errno
import itertools
import json
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import ntma
from ntma import corpus as corpus_package
from ntma.cli import main
from ntma.corpus import Corpus
from ntma.model import hub
from tests.corpora import planted

MANUAL = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text(encoding="utf-8")
EXAMPLES = [
    shlex.split(line)[1:]
    for line in MANUAL.splitlines()
    if line.startswith("    ntma ") and "STUDY" not in line
]
QUICK = ["--preset", "offline", "--setting", "max_steps=40", "--topics", "4"]


@pytest.fixture(scope="module")
def reviews():
    made = planted(120)
    frame = pd.DataFrame({"Id": [f"{n:03}" for n in range(120)], "Comment": made.texts, "Theme": made.themes})
    frame["Rating"] = [round(rating) for rating in made.ratings]
    frame.loc[[5, 6], "Comment"] = ["", "n/a"]
    return frame


@pytest.fixture(scope="module")
def trained(reviews, tmp_path_factory):
    """A folder with reviews.csv and a study of its themes."""
    folder = tmp_path_factory.mktemp("trained")
    reviews.to_csv(folder / "reviews.csv", index=False)
    ntma.Study.train(
        ntma.read_corpus(folder / "reviews.csv", label="Theme"),
        folder / "study",
        n_topics=4,
        preset="offline",
        settings={"max_steps": 40},
    )
    return folder


@pytest.fixture
def run(trained, tmp_path, capsys):
    """Run a command in a copy of that folder, and return its output or, if it must fail, its error."""

    def run_command(*words, status=0):
        capsys.readouterr()
        assert main(words) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path):
        yield run_command


def test_help_imports_nothing_heavy():
    code = (
        "import sys, contextlib; from ntma.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "print({'numpy', 'pandas', 'torch', 'streamlit', 'tqdm'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "predict" in printed and printed.endswith("set()\n")


@pytest.mark.parametrize("command", ["inspect", "train", "predict", "add-wave", "report"])
def test_the_manual_names_every_option(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = {word.strip("[],.") for word in capsys.readouterr().out.split() if word.startswith("--")}
    assert [option for option in options if option not in MANUAL] == []


def test_the_manuals_examples(run, reviews, monkeypatch):
    # UMAP takes seconds to compile.
    monkeypatch.setattr("ntma.analysis.projection.project", lambda shares, **_: shares[:, :2])
    reviews[reviews["Theme"] == reviews["Theme"][0]].to_csv("autumn.csv", index=False)
    printed = [run(*words, *(QUICK if words[0] == "train" else [])) for words in EXAMPLES]
    assert [words[0] for words in EXAMPLES] == ["inspect", "train", "predict", "add-wave", "report"]
    assert "Autumn" in printed[3] and list(ntma.Study.open("my-study").waves.index)[1:] == ["Autumn"]
    assert "118 usable, 1 blank, 1 non-answer" in printed[0]
    assert all(part in printed[1] for part in ("Rating (regression)", "held-out rows", "cross-validated"))
    scored = pd.read_csv("scored.csv")
    assert scored["prediction"].corr(scored["Rating"]) > 0.8
    assert "Rating" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("words", [[], ["--port", "8600"], ["app", "--port", "8600"]])
def test_the_app_is_the_default_command(words, monkeypatch):
    calls = []
    monkeypatch.setattr("ntma.launcher.launch", lambda **options: calls.append(options))
    assert main(words) == 0
    assert (calls[0]["host"], calls[0]["port"]) == ("127.0.0.1", 8600 if words else None)


def test_inspect_follows_options_and_sends_no_control_codes(run):
    Path("a.csv").write_text("said;mood;day\nnice;\x1b[2Jup;01/02/2024\n" + "bad food;down;03/04/2024\n" * 20)
    assert "whether the day or the month comes first" in run("inspect", "a.csv")
    printed = run("inspect", "a.csv", "--label", "mood", "--day-first")
    assert "mood (classification)" in printed and "Note" in printed and "\x1b" not in printed
    assert ["Date", "day"] in [line.split() for line in printed.splitlines()]


def test_the_command_in_a_report_makes_the_same_study(run):
    command = shlex.split(ntma.Study.open("study").methods()["command"])
    Path("study").rename("first")
    first = ntma.Study.open("first")
    run(*command[1:])
    again = ntma.Study.open("study")
    assert again.corpus.roles == first.corpus.roles
    assert again.model.top_words(5) == first.model.top_words(5)


@pytest.mark.parametrize("source", ["study", "study/model.ntma"])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_predict_returns_every_row_and_column_a_chunk_at_a_time(run, reviews, monkeypatch, source, suffix):
    reviews = reviews.copy()
    reviews.loc[7, "Comment"] = "okapi marmalade"
    reviews.to_csv("reviews.csv", index=False)
    reviews.to_json("reviews.jsonl", orient="records", lines=True)
    reviews.to_parquet("reviews.parquet")
    monkeypatch.setattr(corpus_package, "read_chunks", partial(corpus_package.read_chunks, rows=50))
    sizes, create = [], Corpus.__init__
    monkeypatch.setattr(
        Corpus, "__init__", lambda self, *parts: create(self, *parts) or sizes.append(len(self))
    )
    assert "120 rows" in run("predict", source, f"reviews{suffix}", "--out", f"scored{suffix}")
    assert sizes[-3:] == [50, 50, 20]

    scored = ntma.read_corpus(f"scored{suffix}", label=None).table
    assert scored.iloc[:, :4].fillna("").astype(str).equals(reviews.astype(str))
    assert scored["status"][4:8].tolist() == ["ok", "blank", "non-answer", "no known words"]
    assert scored.loc[5:7, ["prediction", "topic"]].isna().all(axis=None)
    expected = ntma.load("study/model.ntma").predict(reviews["Comment"][8:])
    assert scored["prediction"][8:].tolist() == expected.tolist()


def test_an_exported_model_finds_its_text_and_counts_as_the_study_does(run, reviews):
    study = ntma.Study.open("study")
    study.rename(study.merge([0, 1]), "Both")
    study.hide(3)
    Path("mine.ntma").write_bytes(study.model_file())
    essays = [f"A much longer text, number {n}, which a guess would take. " * 9 for n in range(120)]
    reviews.assign(Essay=essays).to_csv("later.csv", index=False)
    printed = run("predict", "mine.ntma", "later.csv", "--out", "scored.csv", "--device", "cpu")
    assert "Scored “Comment”" in printed and "is of “Theme”" in printed
    assert ["0", "Both", str(study.topics["mentions"][0])] in [line.split() for line in printed.splitlines()]
    counts = pd.read_csv("scored.csv").filter(like="mentions_").sum()
    assert counts.tolist() == study.mentioned.sum().tolist()


def test_each_question_gets_a_linked_study_that_starts_from_the_code_frame(run, reviews):
    reviews.assign(More=reviews["Comment"][::-1].to_numpy()).to_csv("two.csv", index=False)
    first, second = (words[0] for words in ntma.Study.open("study").topics["words"].iloc[:2])
    Path("frame.csv").write_text(f"name,description,heading\nMine,{first},Above\n")
    words = ["train", "two.csv", "--text", "Comment", "--no-label", "--also", "More", "--out", "q"]
    run(*words, "--code-frame", "frame.csv", "--code", f"Typed | {second}", *QUICK)
    assert [(folder.name, text) for folder, text in ntma.Study.open("q").questions] == [
        ("q", "Comment"),
        ("q-2", "More"),
    ]
    frame = ntma.study.read_code_frame("q-2")
    assert ("Mine", first, "Above") in frame and ("Typed", second) in [code[:2] for code in frame]


def test_word_lists_are_split_and_unmatched_words_named(run):
    one, other, seed = ntma.Study.open("study").terms[:3]
    lists = ["--ignore-words", f"{one},{other}", "zzyzx", "--seed-words", f"{seed}; qwerty"]
    printed = run("train", "reviews.csv", "--no-label", *lists, *QUICK, "--out", "new")
    study = ntma.Study.open("new")
    assert not {one, other} & set(study.terms) and study.options["seed_words"] == [[seed, "qwerty"]]
    assert "zzyzx" in printed and "qwerty" in printed


def test_the_download_is_announced_and_training_goes_on_without_it(run, monkeypatch, capsys):
    monkeypatch.setattr(hub, "ENGLISH", hub.Encoder("absent/encoder", megabytes=91))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # as with no connection
    words = ["train", "reviews.csv", "--no-label", "--language", "en", "--out", "new", "--overwrite"]
    for options, announced in ((QUICK[2:], True), (QUICK, False)):
        assert main([*words, *options]) == 0
        printed = capsys.readouterr()
        assert ("Downloading absent/encoder (91 MB)" in printed.err) == announced
        assert ("could not be downloaded" in printed.out) == announced


def test_predict_keeps_columns_named_like_its_own(run, reviews):
    reviews.assign(status="open", prediction="mine").to_csv("clash.csv", index=False)
    assert "118 ok" in run("predict", "study", "clash.csv", "--out", "scored.jsonl")
    first = json.loads(Path("scored.jsonl").read_text().splitlines()[0])
    assert (first["status"], first["prediction"]) == ("open", "mine")


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        (["train", "reviews.csv", "--no-label", *QUICK, "--out", "study"], "study/model.ntma"),
        (["predict", "study", "reviews.csv", "--out", "reviews.csv"], "reviews.csv"),
        (["report", "study", "--out", "old.xlsx"], "old.xlsx"),
    ],
)
def test_nothing_is_overwritten_unasked(run, words, kept):
    Path("old.xlsx").write_text("mine")
    before = Path(kept).read_bytes()
    assert "--overwrite" in run(*words, status=1)
    assert Path(kept).read_bytes() == before
    run(*words, "--overwrite")
    assert Path(kept).read_bytes() != before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("inspect absent.csv", "no file or folder"),
        ("train reviews.csv --text Coment --out new", "Did you mean “Comment”"),
        ("train reviews.csv --label Id --task classification --out new", "looks like an id"),
        ("train reviews.csv --topics 0 --out new", "number of topics"),
        ("train reviews.csv --preset best --out new", "no preset"),
        ("train reviews.csv --setting speed=9 --out new", "no setting"),
        ("train reviews.csv --split-column Fold --out new", "no column"),
        ("train reviews.csv --out reviews.csv", "reviews.csv"),
        ("train reviews.csv --out . --overwrite", "study"),
        ("train reviews.csv --language xx --out new", "no language"),
        ("train reviews.csv --also Comment --out new", "already a text"),
        ("train reviews.csv --also Absent --out new", "no column"),
        ("train reviews.csv --code A --code a --out new", "twice"),
        ("add-wave study reviews.csv --text Body", "no column"),
        ("predict study reviews.csv --device tpu --out new.csv", "no device"),
        ("predict absent reviews.csv --out new.csv", "absent"),
        ("predict reviews.csv reviews.csv --out new.csv", "model"),
        ("predict study reviews.csv --out new.doc", ".parquet"),
        ("predict study reviews.csv --out absent/new.csv", "no folder"),
        ("predict study reviews.csv --text Body --out new.csv", "no column"),
        ("report study --out new.doc", ".html"),
        ("report study --sections gossip --out new.html", "gossip"),
    ],
)
def test_a_mistake_names_its_cause_and_leaves_nothing_behind(run, command, cause):
    name, *words = command.split()
    message = run(name, *(["--preset", "offline"] if name == "train" else []), *words, status=1).splitlines()[
        -1
    ]
    assert message.startswith("ntma: ") and cause in message
    assert sorted(path.name for path in Path().iterdir()) == ["reviews.csv", "study"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), 1, "disk is full"),
        (MemoryError(), 1, "not enough memory"),
        (KeyboardInterrupt(), 130, "Stopped"),
    ],
)
def test_an_interrupted_command_leaves_no_partial_file(run, monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(ntma.Study, "score_table", fail)
    assert message in run("predict", "study", "reviews.csv", "--out", "new.csv", status=status)
    assert sorted(path.name for path in Path().iterdir()) == ["reviews.csv", "study"]


def test_general_topics_are_marked_and_come_after_the_subjects(run, monkeypatch):
    seen = itertools.count()
    monkeypatch.setattr("ntma.topics.subjects.is_general", lambda *_: next(seen) == 0)
    trained = run("train", "reviews.csv", "--label", "Theme", "--out", "marked", *QUICK)
    for output in (trained, run("predict", "marked", "reviews.csv", "--out", "scored.csv")):
        topics = output.split(" raise")[1].splitlines()[1:5]
        assert ["(general)" in line for line in topics] == [False, False, False, True]
        assert topics[-1].split()[0] == "0"
