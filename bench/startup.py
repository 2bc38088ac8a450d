"""The time from start to exit of a trivial script, beside Python importing PyArrow's Parquet."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_MILLIS = 150
RUNS = 21


def median_millis(command: list[str], folder: str) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trivial.sql").write_text("SELECT 1 + 1;")
        ours = median_millis([os.environ["MOULIN"], "run", "trivial.sql"], folder)
        theirs = median_millis([sys.executable, "-c", "import pyarrow.parquet"], folder)
    print(
        f"Moulin {ours:.0f} ms; importing PyArrow {theirs:.0f} ms; {ours / theirs:.2f} of its time"
    )
    return int(ours > MOST_MILLIS)


if __name__ == "__main__":
    sys.exit(main())
