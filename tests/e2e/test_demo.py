"""The demo's tables hold what DuckDB computes from its input, for PyIceberg and for DuckDB."""

import subprocess
import sys
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

from duckdb_iceberg import connect

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"
CLICKS = """
    SELECT click_id, user_id, lower(regexp_extract(url, 'example(/[^?]*)', 1)) AS page,
           coalesce(upper(client.country), 'unknown') AS country, ts::TIMESTAMP AS ts
    FROM read_json($1) WHERE user_id IS NOT NULL AND NOT contains(client.agent, 'bot')"""
BY_MINUTE = f"""
    SELECT date_trunc('minute', ts), page, count(*), count(DISTINCT user_id)
    FROM ({CLICKS}) GROUP BY ALL"""


def test_demo(tmp_path):
    shown = subprocess.check_output([sys.executable, DEMO, tmp_path], text=True)
    folder = tmp_path / "demo"
    lake = SqlCatalog("lake", uri=f"sqlite:///{folder}/warehouse/catalog.db")
    duckdb = connect()
    for name, query in (("clicks", CLICKS), ("clicks_by_minute", BY_MINUTE)):
        expected = sorted(duckdb.execute(query, [str(folder / "clicks.json")]).fetchall())
        table = lake.load_table(f"web.{name}")
        assert len(table.inspect.partitions()) >= 2
        rows = table.scan().to_arrow().to_pylist()
        assert sorted(tuple(row.values()) for row in rows) == expected
        scan = duckdb.execute("FROM iceberg_scan(?)", [table.metadata_location])
        assert sorted(scan.fetchall()) == expected

    assert "| /search" in shown
    lines = [line for line in shown.splitlines() if line.startswith(("from ", "lake ", "print("))]
    opened = subprocess.check_output([sys.executable, "-c", "\n".join(lines)], text=True)
    assert "click_id" in opened and "visitors" in opened
