"""Make a click stream, run clicks_to_iceberg.sql on it, and tell how to open the tables."""

import json
import os
import random
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

HERE = Path(__file__).resolve().parent
CLICKS = 200_000
PAGES = {"/": 8, "/Search": 5, "/cart": 2, "/checkout": 1}  # with their weights
AGENTS = {"Firefox": 10, "Safari": 9, "crawlbot/2.1": 1}


def write_clicks(path: Path) -> None:
    """An hour of clicks around midnight, up to five seconds out of order."""
    chance = random.Random(1)
    start = datetime(2026, 3, 1, 23, 30)
    with path.open("w") as out:
        for number in range(CLICKS):
            time = start + timedelta(seconds=number * 3600 / CLICKS - 5 * chance.random())
            page = chance.choices(list(PAGES), list(PAGES.values()))[0]
            click = {
                "click_id": number,
                "user_id": chance.randrange(5000) if chance.random() < 0.98 else None,
                "url": f"https://shop.example{page}?ref={chance.randrange(100)}",
                "client": {
                    "country": chance.choice(["de", "FR", "us", "BR", None]),
                    "agent": chance.choices(list(AGENTS), list(AGENTS.values()))[0],
                },
                "ts": time.isoformat(" ", "milliseconds"),
            }
            print(json.dumps(click), file=out)


def explain_opening(warehouse: Path) -> None:
    uri = f"sqlite:///{warehouse}/catalog.db"
    table = SqlCatalog("lake", uri=uri).load_table("web.clicks_by_minute")
    location = table.metadata_location.replace("'", "''")
    query = f"SELECT * FROM iceberg_scan('{location}')"
    print(f"""
The tables are in {warehouse}. Start `./dev exec python`, and open them in PyIceberg:

from pyiceberg.catalog.sql import SqlCatalog
lake = SqlCatalog("lake", uri={uri!r})
print(lake.load_table("web.clicks").scan(limit=5).to_arrow())

or in DuckDB, where the query is the same outside Python, after `INSTALL iceberg`:

from duckdb_iceberg import connect
print(connect().sql({query!r}))""")


def main() -> int:
    folder = Path(sys.argv[1]).resolve() / "demo"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    write_clicks(folder / "clicks.json")
    script = HERE / "clicks_to_iceberg.sql"
    status = subprocess.call([os.environ["MOULIN"], "run", script], cwd=folder)
    if status == 0:
        explain_opening(folder / "warehouse")
    return status


if __name__ == "__main__":
    sys.exit(main())
