"""Reading the files people have into a table whose columns have roles."""

from ntma.corpus.answers import NON_ANSWERS
from ntma.corpus.corpus import Corpus
from ntma.corpus.formats import SUFFIXES
from ntma.corpus.reading import MAX_UPLOAD_BYTES, demo, read_chunks, read_corpus
from ntma.corpus.roles import GUESS, TASKS, RoleOptions, Roles
from ntma.corpus.sources import Upload
from ntma.corpus.summary import Profile, profile

__all__ = [
    "GUESS",
    "MAX_UPLOAD_BYTES",
    "NON_ANSWERS",
    "SUFFIXES",
    "TASKS",
    "Corpus",
    "Profile",
    "RoleOptions",
    "Roles",
    "Upload",
    "demo",
    "profile",
    "read_chunks",
    "read_corpus",
]
