"""Where Flink's recorded answer is plainly wrong, DuckDB's is the one to match."""

import duckdb

ROWS = """
WITH staff (team, pay) AS (VALUES (10, 120), (20, 80)),
teams (team, title, budget) AS (
  VALUES (10, 'core', 300), (40, 'ops', 500), (CAST(NULL AS INT), 'none', 5)),
times (t) AS (VALUES (TIMESTAMP '2024-01-01 00:00:00.999999'))
"""


def answer(project, query):
    done = project.run(ROWS + query, "-Dexecution.runtime-mode=batch", "--output", "csv")
    return done.stdout.splitlines()[1:]


def test_exists_correlated_by_or_tests_a_row_with_a_null(project):
    query = """
        SELECT title FROM teams AS t
        WHERE EXISTS (SELECT 1 FROM staff AS s WHERE s.team = t.team OR s.pay > t.budget)
        ORDER BY title"""
    assert answer(project, query) == [title for (title,) in duckdb.sql(ROWS + query).fetchall()]


def test_a_window_over_microseconds_holds_its_row(project):
    ours = "SELECT window_start FROM TUMBLE(TABLE times, DESCRIPTOR(t), INTERVAL '0.5' SECOND)"
    theirs = "SELECT time_bucket(INTERVAL '500 milliseconds', t) FROM times"
    (start,) = duckdb.sql(ROWS + theirs).fetchone()
    assert answer(project, ours) == [start.isoformat(" ", "milliseconds")]
