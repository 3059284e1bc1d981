"""Prints the tables of docs/benchmarks.md and finer timings. Leave the machine idle for some hours."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def scripts(data: Path, peers: Path, scratch: Path) -> dict[str, list[object]]:
    return {
        "model": ["model", data, "--peers", peers, "--cache", scratch / "cache"],
        "tone": ["tone", data],
        "teaching": ["teaching", data],
        "language_model": ["language_model", data],
        "checks": ["checks", data],
        "false_findings": ["false_findings", data, "--rows", 1_200, "--fits", 20],
        "features": ["features", data, "--keep", scratch],
        "pages": ["pages", scratch / "study-20000", "--upload", data / "lounge_reviews.parquet"],
        "scale": ["scale", data],
        "gpu": ["scale", data, "--gpu"],
        "reading": ["reading", data],
        "reports": ["reports", data],
        "reports of 500 topics": ["reports", data, "--topics", 500],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument(
        "--peers", type=Path, required=True, help="a Python with benchmarks/model/requirements.txt installed"
    )
    arguments = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for title, (module, *options) in scripts(arguments.data, arguments.peers, Path(scratch)).items():
            print(f"\n# {title}\n", flush=True)
            started = time.monotonic()
            if subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *map(str, options)]).returncode:
                failed.append(title)
            print(f"{title} took {(time.monotonic() - started) / 60:.1f} minutes.", file=sys.stderr)
    if failed:
        raise SystemExit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
