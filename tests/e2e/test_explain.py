"""What the optimiser does, as EXPLAIN shows it."""

TABLES = """
    CREATE TABLE big (k INT, v INT, r ROW<a INT, b STRING, c ROW<d INT, e INT>>, ts TIMESTAMP(3),
      WATERMARK FOR ts AS ts) WITH ('connector'='filesystem', 'path'='big', 'format'='json');
    CREATE TABLE small (k INT, name STRING)
      WITH ('connector'='filesystem', 'path'='small', 'format'='json');
"""


def explain(project, query, mode="streaming"):
    (project.folder / "big").write_text("{}\n" * 1000)
    (project.folder / "small").write_text("{}\n")
    flags = (f"-Dexecution.runtime-mode={mode}", "-Dparallelism.default=2")
    return project.run(f"{TABLES} EXPLAIN {query};", *flags).stdout


def test_only_the_used_fields_are_read(project):
    assert "read: r.a, r.c.e)" in explain(project, "SELECT r.a + r.c.e FROM big", "batch")


def test_filters_reach_the_scan_through_a_join(project):
    plan = explain(project, "SELECT v FROM big, small WHERE big.k = small.k AND name = 'x'")
    assert "Join(inner; on: " in plan and "read: k, name; filter: " in plan


def test_a_table_and_a_subquery_used_twice_run_once(project):
    plan = explain(
        project,
        """WITH sums AS (SELECT k, SUM(v) AS s FROM big GROUP BY k)
        SELECT * FROM sums a JOIN sums b ON a.s = b.k""",
    )
    assert plan.count("Scan(") == plan.count("Aggregate(") == 1 and "Reuse #" in plan


def test_the_smaller_side_is_built(project):
    plan = explain(project, "SELECT v, name FROM small JOIN big ON big.k = small.k", "batch")
    assert "build: right" in plan and plan.index(".big;") < plan.index(".small;")


def test_hopping_windows_are_added_up_by_slice(project):
    plan = explain(
        project,
        """SELECT k, SUM(v)
        FROM HOP(TABLE big, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '1' HOUR)
        GROUP BY k, window_start, window_end""",
    )
    steps = ["WindowAggregate(", "Exchange(hash", "Hop(", "PartialAggregate(", "Tumble(", "Scan("]
    assert sorted(steps, key=plan.index) == steps


def test_a_join_of_aggregates_on_their_key_needs_no_exchange(project):
    plan = explain(
        project,
        """SELECT * FROM (SELECT k, SUM(v) FROM big GROUP BY k)
        JOIN (SELECT k, COUNT(*) FROM small GROUP BY k) USING (k)""",
    )
    assert plan.count("Exchange(hash") == 2
