"""What goes with the outcome, who says what, and what is changing."""

from ntma.study.findings.groups import compare, compare_waves
from ntma.study.findings.impact import drivers
from ntma.study.findings.trends import trend

__all__ = ["compare", "compare_waves", "drivers", "trend"]
