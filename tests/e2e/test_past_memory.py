"""With far too little memory, answers are still DuckDB's."""

import json
import os
from collections import Counter

import duckdb
import pytest

ROWS = 60_000
TABLE = """
    CREATE TABLE t (id BIGINT, k BIGINT, hot BIGINT, pad STRING)
    WITH ('connector' = 'filesystem', 'path' = 't.parquet', 'format' = 'parquet');
"""
QUERIES = {
    "aggregate": "SELECT k, COUNT(*), MAX(pad) FROM t GROUP BY k",
    "hot distinct": "SELECT hot, COUNT(DISTINCT pad) FROM t GROUP BY hot",
    "outer join": """SELECT a.id, b.id, b.pad FROM t a
        FULL JOIN (SELECT * FROM t WHERE MOD(id, 3) = 0) b ON a.k = b.id""",
    "hot join": """SELECT a.id, b.id FROM t a
        JOIN (SELECT * FROM t WHERE id < 3) b ON a.hot = b.hot AND a.pad > b.pad""",
    "join of copies": """SELECT a.n, b.id FROM (SELECT COUNT(*) AS n FROM t GROUP BY pad) a
        JOIN (SELECT * FROM t WHERE id < 3) b ON a.n = b.id""",
    "anti join": "SELECT id FROM t WHERE NOT EXISTS (SELECT 1 FROM t u WHERE u.k = t.id)",
    "top rows": """SELECT * FROM (SELECT k, id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY pad) AS n
        FROM t) WHERE n = 1""",
}
BATCH_QUERIES = {
    "sort": "SELECT id, pad FROM t ORDER BY k DESC, pad",
    "offset": "SELECT id FROM t ORDER BY pad OFFSET 50000 ROWS",
    "hot over": """SELECT id, RANK() OVER (PARTITION BY hot ORDER BY k),
        SUM(id) OVER (PARTITION BY hot ORDER BY k) FROM t""",
    "over ahead": "SELECT id, LEAD(pad) OVER (PARTITION BY k ORDER BY id) FROM t",
}


@pytest.fixture
def peer(project):
    connection = duckdb.connect()
    connection.execute(f"""
        CREATE TABLE t AS SELECT i AS id, i * 7919 % 40009 AS k,
          CASE WHEN i % 10 = 9 THEN i ELSE 0 END AS hot, md5(i::VARCHAR) AS pad
        FROM range({ROWS}) AS numbers(i)""")
    connection.table("t").write_parquet(str(project.folder / "t.parquet"), row_group_size=5000)
    return connection


def check(project, peer, query, *flags):
    changes = project.run(TABLE + query, "--output", "changelog", "-Dio.tmp.dirs=spill", *flags)
    rows = [json.loads(line) for line in changes.stdout.splitlines()[1:]]
    expected = [
        tuple(v if v is None else str(v) for v in row) for row in peer.sql(query).fetchall()
    ]
    table = Counter()
    for kind, *row in rows:
        table[tuple(row)] += 1 if kind[0] == "+" else -1
    assert table == Counter(expected)
    assert not list((project.folder / "spill").iterdir())  # it was used, and left clean
    return [tuple(row) for _, *row in rows] == expected


@pytest.mark.parametrize("mode", ["streaming", "batch"])
@pytest.mark.parametrize("name", QUERIES)
def test_state_spills(project, peer, name, mode):
    check(project, peer, QUERIES[name], "-Dmemory.limit=2m", f"-Dexecution.runtime-mode={mode}")


@pytest.mark.parametrize("name", BATCH_QUERIES)
def test_sorts_spill(project, peer, name):
    flags = ["-Dmemory.limit=1m", "-Dexecution.runtime-mode=batch", "-Dexecution.batch-rows=500"]
    in_order = check(project, peer, BATCH_QUERIES[name], *flags)
    assert in_order or "OVER" in BATCH_QUERIES[name]


def test_a_wide_shuffle_needs_few_open_files(project, peer, monkeypatch):
    limited = project.folder / "limited"
    limited.write_text('#!/bin/sh\nulimit -n 1024 && exec "$UNLIMITED" "$@"\n')
    limited.chmod(0o755)
    monkeypatch.setenv("UNLIMITED", os.environ["MOULIN"])
    monkeypatch.setenv("MOULIN", str(limited))
    flags = ["-Dparallelism.default=256", "-Dexecution.runtime-mode=batch", "-Dmemory.limit=4m"]
    query = "SELECT b.pad, COUNT(*) FROM t a LEFT JOIN t b ON a.k = b.id GROUP BY b.pad"
    check(project, peer, query, *flags)
