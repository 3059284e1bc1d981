"""A saved study seen through its latest edits."""

from pathlib import Path

import pandas as pd

from ntma.study import folder as files
from ntma.study.documents import Documents
from ntma.study.edits import Curation, read_log
from ntma.study.saved import Saved
from ntma.study.topics import Topics


class Curated(Saved):
    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
        self._latest: Documents | None = None

    def _current(self) -> Documents:
        """The log is small, so it is read every time; what follows from it is kept until it changes."""
        with files.reading(self.folder / files.EDITS):
            curation = Curation.replay(self.n_topics, read_log(self.folder)["edits"])
        latest = self._latest
        if latest is None or latest.topics.curation != curation:
            latest = self._latest = Documents(self, Topics(self.trained_topics, curation))
        return latest

    @property
    def revision(self) -> tuple[object, ...]:
        """Changes with every edit and every result of a job."""
        return (self.created, len(self.history), *map(self.stamp, files.ADDED_LATER))

    @property
    def title(self) -> str:
        return read_log(self.folder)["title"]

    @property
    def history(self) -> list[str]:
        return [edit["description"] for edit in read_log(self.folder)["edits"]]

    @property
    def curated(self) -> Topics:
        return self._current().topics

    @property
    def topics(self) -> pd.DataFrame:
        return self.curated.table

    @property
    def all_topics(self) -> pd.DataFrame:
        """Hidden topics too."""
        return self.curated.all_table

    @property
    def topic_names(self) -> dict[int, str]:
        return self.curated.names

    @property
    def beta(self) -> pd.DataFrame:
        return self.curated.beta

    @property
    def shares(self) -> pd.DataFrame:
        return self._current().shares

    @property
    def documents(self) -> pd.DataFrame:
        return self._current().table

    def topic_words(
        self, topic: int, n: int = 10, by: str = "probability", relevance: float = 0.6
    ) -> pd.DataFrame:
        """`by` is "probability", "relevance" or "frex"."""
        return self.curated.words(topic, n, by, relevance)

    def term_topic(self, term: str) -> int | None:
        return self.curated.of_term(term)

    def merge_suggestions(self, n: int = 5) -> pd.DataFrame:
        return self.curated.merge_suggestions(n)
