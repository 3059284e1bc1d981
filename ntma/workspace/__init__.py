"""A folder of studies, the background jobs that make and check them, and studies packed as one file."""

from ntma.workspace.archive import STUDY_SUFFIX, is_study_file
from ntma.workspace.drafts import Draft, Expected, wanted_encoder
from ntma.workspace.jobs import Job, JobStatus
from ntma.workspace.workspace import StudyInfo, Workspace, warm_up_map

__all__ = [
    "STUDY_SUFFIX",
    "Draft",
    "Expected",
    "Job",
    "JobStatus",
    "StudyInfo",
    "Workspace",
    "is_study_file",
    "wanted_encoder",
    "warm_up_map",
]
