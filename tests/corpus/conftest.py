import pandas as pd
import pytest

from ntma.corpus import Upload, read_corpus

OPENINGS = ["The parcel came late", "Staff were kind", "My card was declined", "Crème brûlée was superb"]
ENDINGS = [
    "and nobody called",
    "so I left, annoyed",
    'which they called "normal"',
    "again; twice now",
    "today",
]


@pytest.fixture(scope="session")
def survey():
    """Forty answers, with the commas, quotes and accents that trip readers."""
    return pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(40)],
            "date": pd.date_range("2024-01-05", periods=40, freq="5D"),
            "region": ["North", "Süd", "East", "West"] * 10,
            "comment": [f"{OPENINGS[row % 4]} on visit {row} {ENDINGS[row % 5]}" for row in range(40)],
            "rating": [1 + row % 9 * 0.5 for row in range(40)],
        }
    )


@pytest.fixture(scope="session")
def assert_is_survey(survey):
    def check(corpus):
        assert corpus.texts == survey["comment"].tolist()
        assert corpus.labels.tolist() == survey["rating"].tolist()
        assert corpus.dates.tolist() == survey["date"].tolist()
        assert corpus.column("region").tolist() == survey["region"].tolist()
        assert corpus.column("id").tolist() == survey["id"].tolist()

    return check


@pytest.fixture(scope="session")
def read():
    def read_text(content, name="data.csv", **options):
        return read_corpus(Upload(name, content.encode() if isinstance(content, str) else content), **options)

    return read_text
