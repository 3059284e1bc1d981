"""A folder of studies, the background jobs that make and check them, and studies packed as one file."""

from ntma.workspace.archive import STUDY_SUFFIX
from ntma.workspace.jobs import Job, JobStatus
from ntma.workspace.workspace import StudyInfo, Workspace, warm_up_map

__all__ = ["STUDY_SUFFIX", "Job", "JobStatus", "StudyInfo", "Workspace", "warm_up_map"]
