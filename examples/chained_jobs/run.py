"""Run the two jobs side by side on changes to orders, until the totals are those of the orders.

./dev exec python examples/chained_jobs/run.py build
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
STATUSES = ["placed", "paid", "shipped"]
ROUNDS = 12
CHANGES_PER_ROUND = 2000
PATIENCE_S = 60
SHOW = """CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = 'warehouse');
          SELECT * FROM lake.shop.{};"""


class Shop:
    """Orders that are placed, move on and are cancelled."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.orders: dict[int, dict[str, Any]] = {}
        self.chance = random.Random(1)
        self.clock = itertools.count()

    def change(self) -> dict[str, Any]:
        id = self.chance.randrange(5000)
        before = self.orders.pop(id, None)
        if not before or self.chance.random() < 0.8:
            status = self.chance.choice(STATUSES)
            self.orders[id] = {"id": id, "status": status, "cents": self.chance.randrange(10_000)}
        after = self.orders.get(id)
        op = "c" if not before else "u" if after else "d"
        return {"op": op, "before": before, "after": after, "ts_ms": next(self.clock)}

    def publish(self, number: int) -> None:
        hidden = self.folder / ".next"
        hidden.write_text(
            "".join(json.dumps(self.change()) + "\n" for _ in range(CHANGES_PER_ROUND))
        )
        hidden.rename(self.folder / f"{number:04}.json")

    def totals(self) -> list[list[str]]:
        cents = {
            status: [it["cents"] for it in self.orders.values() if it["status"] == status]
            for status in STATUSES
        }
        return sorted([status, str(len(each)), str(sum(each))] for status, each in cents.items())


@contextmanager
def running(script: str, folder: Path) -> Iterator[None]:
    with subprocess.Popen([os.environ["MOULIN"], "run", HERE / script], cwd=folder) as job:
        try:
            yield
        finally:
            job.terminate()


def show(table: str, folder: Path, *flags: str) -> str:
    """Empty while the table does not exist."""
    (folder / "show.sql").write_text(SHOW.format(table))
    command = [os.environ["MOULIN"], "run", "show.sql", "-Dexecution.runtime-mode=batch", *flags]
    return subprocess.run(command, cwd=folder, text=True, capture_output=True).stdout


def await_rows(table: str, folder: Path, wanted: list[list[str]] | None = None) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        lines = show(table, folder, "--output", "changelog").splitlines()[1:]
        if lines and wanted in (None, sorted(json.loads(line)[1:] for line in lines)):
            return
        time.sleep(0.2)
    raise SystemExit(f"The table {table} did not catch up.")


def main() -> None:
    folder = Path(sys.argv[1]).resolve() / "chained_jobs"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "changes").mkdir(parents=True)
    shop = Shop(folder / "changes")
    shop.publish(0)
    with running("ingest.sql", folder):
        await_rows("orders", folder)
        with running("aggregate.sql", folder):
            for number in range(1, ROUNDS):
                shop.publish(number)
                time.sleep(0.2)
            await_rows("totals", folder, shop.totals())
    print(show("totals", folder))


if __name__ == "__main__":
    main()
