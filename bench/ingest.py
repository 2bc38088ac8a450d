"""Nexmark's bids from JSON into an Iceberg table, beside one DuckDB thread writing zstd Parquet."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from nexmark import SETUP, dataset, warm_page_cache

MOST_CPU_SHARE = 0.5
MOST_MEMORY_MB = 512

INSERT = """
CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');
CREATE DATABASE lake.nexmark;
CREATE TABLE lake.nexmark.bids AS SELECT * FROM bids;
"""
# DuckDB is given the types, so that it guesses none, and parses no column that it doesn't copy.
COPY = """
import duckdb, sys
duckdb.connect(config={"threads": 1}).execute('''COPY (
  SELECT bid.auction, bid.bidder, bid.price, bid.channel, bid.url, bid.dateTime AS ts, bid.extra
  FROM read_json(?, format = 'newline_delimited', columns = {
    event_type: 'INT',
    bid: 'STRUCT(auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, url VARCHAR,
                 dateTime TIMESTAMP, extra VARCHAR)'})
  WHERE event_type = 2
) TO 'duckdb.parquet' (COMPRESSION zstd)''', [sys.argv[1]])
"""
CHECKSUM = """
SELECT count(*), sum(hash(auction, bidder, price, channel, url, ts, extra)) FROM read_parquet(?)
"""


@dataclass
class Outcome:
    cpu_s: float
    peak_mb: float
    files_mb: float
    checksum: object


def measure(command: list[str], folder: Path, pattern: str) -> Outcome:
    process = subprocess.Popen(command, cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    files = list(folder.glob(pattern))
    checksum = duckdb.execute(CHECKSUM, [[str(file) for file in files]]).fetchone()
    size = sum(file.stat().st_size for file in files)
    return Outcome(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, size / 2**20, checksum)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "nexmark"))
    args = parser.parse_args()
    data = dataset(args.data, args.events, args.seed)
    warm_page_cache(data / "events.json")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ingest.sql").write_text(SETUP.replace("${DATA}", str(data)) + INSERT)
        ours = measure(
            [os.environ["MOULIN"], "run", "ingest.sql"], folder, "warehouse/**/*.parquet"
        )
        theirs = measure(
            [sys.executable, "-c", COPY, str(data / "events.json")], folder, "duckdb.parquet"
        )
    for name, it in (("DuckDB", theirs), ("Moulin", ours)):
        print(
            f"{name} {it.cpu_s:6.2f} cpu-s {it.peak_mb:6.0f} MB peak {it.files_mb:6.0f} MB of files"
        )
    share, same = ours.cpu_s / theirs.cpu_s, ours.checksum == theirs.checksum
    print(f"{share:.2f} of DuckDB's CPU; {'the same' if same else 'DIFFERENT'} rows")
    return int(not same or share > MOST_CPU_SHARE or ours.peak_mb >= MOST_MEMORY_MB)


if __name__ == "__main__":
    sys.exit(main())
