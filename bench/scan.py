"""A filtered aggregate over an Iceberg table, beside DuckDB on the same table."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb_iceberg

TARGET = 1.25
RUNS = 3
LAKE = """
CREATE CATALOG lake WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = 'lake');
USE CATALOG lake;
SET 'execution.runtime-mode' = 'batch';
"""
LOAD = """
CREATE TEMPORARY TABLE input (
  id BIGINT, ts TIMESTAMP(6), country STRING, product INT, quantity INT, price DECIMAL(10, 2),
  discount DOUBLE
) WITH ('connector' = 'filesystem', 'path' = 'input.parquet', 'format' = 'parquet');
CREATE TABLE sales AS SELECT * FROM input;
"""
# No statistics can rule out any of the table, so this measures decoding and computing.
QUERY = """
SELECT country, COUNT(*), SUM(quantity), SUM(price), MAX(discount)
FROM {} WHERE product < 3000 AND quantity > 2 GROUP BY country
"""


def make_table(folder: Path, rows: int) -> None:
    duckdb_iceberg.connect().execute(
        f"""SET enable_progress_bar = false;
        COPY (SELECT n AS id, TIMESTAMP '2026-01-01' + to_milliseconds(n * 50) AS ts,
                     'country ' || hash(n, 1) % 50 AS country,
                     (hash(n, 2) % 10000)::INT AS product, (hash(n, 3) % 10)::INT AS quantity,
                     (hash(n, 4) % 100000 / 100)::DECIMAL(10, 2) AS price,
                     hash(n, 5) % 30 / 100 AS discount
              FROM range({rows}) AS numbers(n)) TO '{folder}/input.parquet'"""
    )
    (folder / "load.sql").write_text(LAKE + LOAD)
    subprocess.run([os.environ["MOULIN"], "run", "load.sql"], cwd=folder, check=True)
    (folder / "input.parquet").unlink()


def normal(row: list[object]) -> tuple[str, ...]:
    return (str(row[0]), *(f"{float(str(value)):.2f}" for value in row[1:]))


def run_moulin(folder: Path) -> tuple[float, list[tuple[str, ...]]]:
    (folder / "scan.sql").write_text(LAKE + QUERY.format("sales"))
    command = [os.environ["MOULIN"], "run", "scan.sql", "--output", "changelog"]
    before = os.times()
    lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()[1:]
    after = os.times()
    cpu_s = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return cpu_s, sorted(normal(json.loads(line)[1:]) for line in lines)


def run_duckdb(folder: Path) -> tuple[float, list[tuple[str, ...]]]:
    """Its start-up, and that of Python, is not counted."""
    peer = duckdb_iceberg.connect().execute("SET enable_progress_bar = false")
    before = time.process_time()
    rows = peer.execute(
        QUERY.format("iceberg_scan(?)"), [str(folder / "lake/default/sales")]
    ).fetchall()
    return time.process_time() - before, sorted(normal(list(row)) for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--folder", type=Path, help="keep the table here, and use it again")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        if not (folder / "lake").exists():
            make_table(folder, args.rows)
        runs = [(run_moulin(folder), run_duckdb(folder)) for _ in range(RUNS)]
    ours, our_rows = min(run[0] for run in runs)
    theirs, their_rows = min(run[1] for run in runs)
    print(
        f"Moulin {ours:.2f} cpu-s, DuckDB {theirs:.2f}: {ours / theirs:.2f} times; at most {TARGET}"
    )
    print("the same rows" if our_rows == their_rows else "DIFFERENT rows")
    return int(our_rows != their_rows or ours > TARGET * theirs)


if __name__ == "__main__":
    sys.exit(main())
