"""The demo ships trained, so that it opens at once."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ntma.corpus import demo
from ntma.errors import TrainingError
from ntma.files import ASSETS
from ntma.study import Study
from ntma.study.store import ENCODERS
from ntma.workspace import archive

FILE = ASSETS / "demo" / f"lounge_reviews{archive.STUDY_SUFFIX}"


def build(destination: Path = FILE) -> None:
    """With the default settings, and with everything that the app would work out in the background."""
    with TemporaryDirectory() as studies:
        Path(studies, ENCODERS).mkdir()  # which keeps the encoder out of the model's file
        study = Study.train(demo(), Path(studies, "demo"), device="cpu")
        if study.encoder_file is None:
            raise TrainingError(f"The demo must be read by meaning. {study.by_words_only}")
        study.measure_stability()
        study.build_map()
        study.drop_features()
        study.encoder_file.unlink()
        archive.pack(Study.open(study.folder), destination)
