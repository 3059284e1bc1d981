"""The timed sections. Each measures all its systems afresh, one after another, on the same cores."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import torch

from benchmarks.model.bench import N_TRANSFORMED, PEERS, Bench, fit
from benchmarks.model.quality import Row
from ntma.model.hub import ENGLISH, download
from ntma.model.inference import with_states
from ntma.model.pretrained import open_encoder
from ntma.model.texts import TokenisedTexts


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    yield
    torch.set_num_threads(before)


def _row(job: str, own: float, peer: str, theirs: float) -> Row:
    return {
        "Job": job,
        "ntma, s": f"{own:.2f}",
        "Peer": peer,
        "Peer, s": f"{theirs:.1f}",
        "Ratio": f"{theirs / own:.1f}×",
    }


def speed(bench: Bench) -> Iterator[Row]:
    """Imports and one-off compilation are left out for every system."""
    corpus = bench.corpus("20ng_clean")
    fit(corpus.with_rows(torch.arange(300).numpy()), settings={"max_steps": 5})
    started = time.perf_counter()
    model = fit(corpus)
    supervised = time.perf_counter() - started
    unsupervised = seconds(lambda: fit(corpus, labelled=False))
    predicting = seconds(lambda: model.predict(corpus.test[:N_TRANSFORMED]))

    def peer(name: str) -> dict[str, float]:
        method, *arguments = PEERS[name]
        return bench.peer(corpus, method, *arguments, timed=True)

    bertopic = peer("BERTopic")
    yield _row("Supervised fit", supervised, "BERTopic", bertopic["seconds"] + bertopic["embedding_seconds"])
    yield _row("Supervised fit", supervised, "BERTopic without embedding", bertopic["seconds"])
    name = "tomotopy sLDA, 200 iterations"
    yield _row("Supervised fit", supervised, name, peer(name)["seconds"])
    for name in ("tomotopy LDA, 200 iterations", "BERTopic on TF-IDF and SVD", "scikit-learn NMF"):
        yield _row("Unsupervised fit", unsupervised, name, peer(name)["seconds"])
    yield _row(
        f"Predict {N_TRANSFORMED:,} texts", predicting, "BERTopic transform", bertopic["transform_seconds"]
    )

    text = " ".join(" ".join(corpus.test[:100]).split()[:500])
    yield {
        "Job": "Explain 500 words",
        "ntma, s": f"{sorted(seconds(lambda: model.explain(text)) for _ in range(9))[4]:.3f}",
    }


def command_line(bench: Bench) -> Iterator[Row]:
    """The whole of `ntma train` on 20ng, from starting Python to the saved study."""
    options = ["--text", "text", "--label", "label", "--split-column", "split", "--topics", "50"]
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "ntma",
            "train",
            str(bench.data / "20ng.parquet"),
            *options,
            "--out",
            f"{folder}/study",
        ]
        own = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    theirs = bench.peer(bench.corpus("20ng"), "lda", 1000, timed=True, threads=1)["seconds"]
    yield _row("`ntma train` on 20ng", own, "tomotopy LDA, 1,000 iterations, one thread", theirs)


def threads(bench: Bench) -> Iterator[Row]:
    corpus = bench.corpus("20ng_clean")
    fit(corpus, settings={"max_steps": 20})
    for beside in ("nothing", "a busy process"):
        busy = subprocess.Popen([sys.executable, "-c", "while True: pass" if beside != "nothing" else ""])
        row: Row = {"Beside": beside}
        try:
            for title, count in (("Default threads, s", bench.threads), ("One thread, s", 1)):
                with _threads(count):
                    row[title] = f"{seconds(lambda: fit(corpus)):.1f}"
        finally:
            busy.kill()
        yield row


def encoding(bench: Bench) -> Iterator[Row]:
    """Texts are cut to 100 words, so that sentence-transformers, which truncates, reads all of them too."""
    download(ENGLISH)
    encoder = open_encoder(ENGLISH)
    for name, size in (("banking77", 4_000), ("moviescale", 500)):
        corpus = bench.corpus(name)
        corpus = replace(corpus.with_rows(torch.arange(size).numpy()), name=f"{name}-opening")
        corpus = replace(
            corpus.as_plain_words(),
            train=[" ".join(text.split()[:100]) for text in corpus.as_plain_words().train],
        )
        theirs = bench.peer(corpus, "encoding", timed=True)["seconds"]
        for purpose, rough in (("training", True), ("prediction", False)):
            with (
                _threads(1),
                ThreadPoolExecutor(bench.threads, initializer=torch.set_num_threads, initargs=(1,)) as pool,
            ):
                started = time.perf_counter()
                with_states(TokenisedTexts.of(corpus.train), encoder, pool, rough=rough)
            yield _row(
                f"Encode {size:,} of {name} for {purpose}",
                time.perf_counter() - started,
                "sentence-transformers",
                theirs,
            )
