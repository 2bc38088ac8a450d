"""Random queries give the same rows in streaming mode, in batch mode and in DuckDB.

MOULIN_SEEDS=100:500 runs those seeds in place of the usual few.
"""

import json
import os
from collections import Counter

import duckdb
import pytest

from random_queries import COLUMNS, TIMED_TABLES, Generator, for_duckdb, for_moulin

SEEDS = range(*map(int, os.environ.get("MOULIN_SEEDS", "0:12").split(":")))
QUERIES_PER_SEED = 40


def ask_duckdb(contents, queries):
    with duckdb.connect(config={"threads": 1}) as database:
        for name, rows in contents.items():
            time = ", ts TIMESTAMP" if name in TIMED_TABLES else ""
            database.execute(f"CREATE TABLE {name} (a INT, b INT, s TEXT{time})")
            for row in rows:
                places = ", ".join("?" * len(row))
                database.execute(f"INSERT INTO {name} VALUES ({places})", list(row.values()))
        return [
            Counter(
                tuple(None if value is None else str(value) for value in row)
                for row in database.execute(for_duckdb(query)).fetchall()
            )
            for query in queries
        ]


def changelogs(output):
    results = []
    for item in map(json.loads, output.splitlines()):
        if isinstance(item, dict):
            results.append([])
        else:
            results[-1].append(item)
    return results


def final_rows(changes, mode, query):
    rows = Counter()
    for kind, *row in changes:
        assert len(row) == len(COLUMNS) and (mode == "streaming" or kind == "+I"), query
        rows[tuple(row)] += 1 if kind in ("+I", "+U") else -1
        assert rows[tuple(row)] >= 0, f"{kind} of {row}, which is not there: {query}"
    return +rows


@pytest.mark.parametrize("seed", SEEDS)
def test_both_modes_agree_with_duckdb(project, seed):
    generator = Generator(seed)
    definitions, contents = generator.write_tables(project.folder)
    queries = [generator.query(generator.pick(0, 1, 2)) for _ in range(QUERIES_PER_SEED)]
    expected = ask_duckdb(contents, queries)
    script = definitions + "".join(f"\n{for_moulin(query)};" for query in queries)
    for mode in ("batch", "streaming"):
        flags = (
            f"-Dexecution.runtime-mode={mode}",
            f"-Dparallelism.default={generator.pick(1, 2, 3)}",
            f"-Dexecution.batch-rows={generator.pick(1, 2, 5, 1024)}",
        )
        output = project.run(script, "--output", "changelog", *flags).stdout
        for query, changes, rows in zip(queries, changelogs(output), expected, strict=True):
            assert final_rows(changes, mode, query) == rows, f"{flags}: {query}"
