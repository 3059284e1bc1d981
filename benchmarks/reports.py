"""Time each report format for a study, as a user meets it: a fresh `ntma report`, imports included.

python benchmarks/reports.py STUDY
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ntma import Study
from ntma.report import FORMATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    study = Study.open(parser.parse_args().study)
    if study.map is None:
        study.build_map()  # made once for a study, and not a report's cost
    print(f"{len(study.documents):,} documents, {len(study.topics)} topics\n")
    print("| Format | Seconds | MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for format in FORMATS:
            path = Path(folder) / f"report.{format}"
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "ntma", "report", study.folder, "--out", path],
                check=True,
                capture_output=True,
            )
            print(f"| {format} | {time.perf_counter() - start:.1f} | {path.stat().st_size / 1e6:.1f} |")


if __name__ == "__main__":
    main()
