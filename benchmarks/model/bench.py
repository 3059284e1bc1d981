"""Running systems, and remembering the results so that an interrupted benchmark can go on."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.model.corpora import PATTERN, Reference
from ntma import TopicModel

N_TOPICS = 50
PEERS: dict[str, tuple[Any, ...]] = {
    "tomotopy LDA, 200 iterations": ("lda", 200),
    "tomotopy LDA, 1,000 iterations": ("lda", 1000),
    "tomotopy sLDA, 200 iterations": ("slda", 200),
    "scikit-learn NMF": ("nmf",),
    "BERTopic on TF-IDF and SVD": ("bertopic_on_svd",),
}


@dataclass
class Bench:
    data: Path
    cache: Path
    peers_python: Path | None
    threads: int
    seeds: int
    _read: dict[str, Reference] = field(default_factory=dict)

    def corpus(self, name: str) -> Reference:
        if name not in self._read:
            self._read[name] = Reference.read(self.data, name)
        return self._read[name]

    def remembered(self, measure: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
        """`measure(self, *arguments)`, from the cache if it has run before."""
        key = hashlib.sha256(json.dumps(arguments).encode()).hexdigest()[:16]
        path = self.cache / f"{measure.__name__}-{key}.json"
        if not path.exists():
            path.write_text(json.dumps(measure(self, *arguments)))
        return json.loads(path.read_text())

    def mean(self, measure: Callable[..., dict[str, float]], *arguments: Any) -> dict[str, float]:
        """Over the seeds, which `measure` takes last."""
        runs = [self.remembered(measure, *arguments, seed) for seed in range(self.seeds)]
        return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}

    def peer(
        self, corpus: Reference, method: str, *arguments: Any, seed: int = 0, timed: bool = False
    ) -> dict[str, Any]:
        job = {
            "method": method,
            "arguments": arguments,
            "seed": seed,
            "n_topics": N_TOPICS,
            "train": corpus.train,
            "targets": corpus.targets[0].tolist(),
            "terms": corpus.terms,
            "pattern": PATTERN,
        }
        return self.run_peer("-".join(map(str, [corpus.name, method, *arguments, seed])), job, timed=timed)

    def run_peer(self, name: str, job: dict[str, Any], *, timed: bool = False) -> dict[str, Any]:
        """A timed run is always made afresh."""
        path = self.cache / f"{name}.npz"
        if timed or not path.exists():
            if self.peers_python is None:
                raise SystemExit("This section runs the peers: give --peers, the Python that has them.")
            path.with_suffix(".job").write_text(json.dumps(job | {"threads": self.threads}), "utf-8")
            limits = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(self.threads))
            script = Path(__file__).with_name("peers.py")
            command = [self.peers_python, "-P", script, path.with_suffix(".job"), path]
            subprocess.run(
                [*map(str, command)], check=True, env=os.environ | limits, stdout=subprocess.DEVNULL
            )
        return dict(np.load(path))


def fit(corpus: Reference, seed: int = 0, *, labelled: bool = True, **keywords: Any) -> TopicModel:
    model = TopicModel(N_TOPICS, preset="offline", random_state=seed).set_params(**keywords)
    return model.fit(corpus.train, corpus.train_labels if labelled else None)
