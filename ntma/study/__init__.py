"""A study is a folder that holds a corpus, its model, the results for every row and the user's edits."""

from ntma.analysis.evaluation import Scores
from ntma.analysis.flags import FLAG_MEANINGS
from ntma.analysis.sweep import Sweep
from ntma.study.applying import Applied, score_with_model
from ntma.study.banners import Banner
from ntma.study.code_frames import read_code_frame
from ntma.study.columns import Between, Filters
from ntma.study.mapping import MAP_LIMIT, DocumentMap
from ntma.study.observations import Findings
from ntma.study.quality import Quality
from ntma.study.search import Query, Selection
from ntma.study.study import Study

__all__ = [
    "FLAG_MEANINGS",
    "MAP_LIMIT",
    "Applied",
    "Banner",
    "Between",
    "DocumentMap",
    "Filters",
    "Findings",
    "Quality",
    "Query",
    "Scores",
    "Selection",
    "Study",
    "Sweep",
    "read_code_frame",
    "score_with_model",
]
