"""What a checkpoint costs when 1% of 10 million keys have changed, beside the first one."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

KEYS = 10_000_000
CHANGED = KEYS // 100
ROUNDS = 5
MOST_BYTES_SHARE = 0.05
MOST_PAUSE_MS = 100

# The printed total shows when all input so far has reached the state.
SCRIPT = """
SET 'execution.checkpointing.num-retained' = '100';
SET 'execution.checkpointing.savepoint-dir' = 'saved';
CREATE TABLE input (k BIGINT, v BIGINT) WITH (
  'connector' = 'filesystem', 'path' = 'input', 'format' = 'parquet',
  'source.monitor-interval' = '100 ms');
CREATE TABLE total WITH ('connector' = 'print') AS
SELECT SUM(n), MAX(MOD(total, 2))
FROM (SELECT k, COUNT(*) AS n, SUM(v) AS total FROM input GROUP BY k);
"""


def add_input(folder: Path, number: int, keys: str) -> None:
    rows = (
        f"SELECT i * 2654435761 % 4294967311 AS k, (hash(i) % 1000)::BIGINT AS v FROM {keys} t(i)"
    )
    duckdb.execute(f"COPY ({rows}) TO ? (FORMAT parquet)", [str(folder / "partial")])
    (folder / "partial").rename(folder / "input" / f"{number}.parquet")


def main() -> int:
    moulin = os.environ["MOULIN"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "input").mkdir()
        (folder / "job.sql").write_text(SCRIPT)
        pipe = subprocess.PIPE
        command = [moulin, "run", "job.sql"]
        with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True) as job:
            assert job.stdout and job.stderr
            for number in range(ROUNDS + 1):
                step = KEYS // CHANGED if number > 0 else 1
                add_input(folder, number, f"range({number}, {KEYS}, {step})")
                next(line for line in job.stdout if f"+U[{KEYS + number * CHANGED}," in line)
                # A savepoint is a checkpoint at a chosen moment, and then a copy of it.
                job.send_signal(signal.SIGUSR1)
                next(line for line in job.stderr if "wrote the savepoint" in line)
            job.kill()
        report = subprocess.check_output([moulin, "inspect", "--json", folder / ".moulin"])
    first, *later = map(json.loads, report.splitlines())
    for each in (first, *later):
        print(
            f"checkpoint {each['id']}: wrote {each['new-bytes'] / 2**20:7.2f} MB",
            f"({each['new-bytes'] / first['new-bytes']:6.1%}), paused for {each['pause-ms']} ms",
        )
    share = max(each["new-bytes"] for each in later) / first["new-bytes"]
    return int(
        share >= MOST_BYTES_SHARE or max(each["pause-ms"] for each in later) >= MOST_PAUSE_MS
    )


if __name__ == "__main__":
    sys.exit(main())
