"""For random histories, by the Java library and by Moulin, the changes add up to the table."""

import contextlib
import json
import random
import time
from collections import Counter

import pytest

from java_tables import as_text, create
from lake import BATCH, ordered
from services import wait_until
from warehouse import stop

local = pytest.mark.parametrize("lake", ["hadoop"], indirect=True)
COLUMNS = {"id": "long!", "region": "string", "n": "int"}


class History:
    def __init__(self, lake, seed, version, is_keyed):
        self.lake = lake
        self.chance = random.Random(seed)
        self.is_keyed = is_keyed
        self.count = 0
        create(lake, COLUMNS, version, ["region"], is_keyed)
        lake.java("write", rows=self.rows(range(40)))
        self.steps = []

    def rows(self, ids):
        self.count += 1
        regions = ["eu", "us", "asia"]
        return [{"id": id, "region": self.chance.choice(regions), "n": self.count} for id in ids]

    def step(self):
        """Each kind comes once in a round."""
        kinds = [
            "append",
            "equality",
            "position",
            "rewriting",
            "delete",
            "upsert",
            "compact",
            "resolve",
            "java",
        ]
        self.steps = self.steps or self.chance.sample(kinds, len(kinds))
        kind, lake = self.steps.pop(), self.lake
        ids = self.chance.sample(range(40), 8)
        format = self.chance.choice(["parquet", "orc", "avro"])
        if kind == "append":
            lake.java(
                "write", rows=self.rows([100 + self.count]) * (2 - self.is_keyed), format=format
            )
        elif kind == "delete":
            lake.java(
                "write", ids=ids, by=self.chance.choice(["equality", "position", "rewriting"])
            )
        elif kind == "upsert" and self.is_keyed:
            values = ", ".join(str(tuple(row.values())) for row in self.rows(ids))
            lake.run(f"INSERT INTO t /*+ OPTIONS('upsert-enabled' = 'true') */ VALUES {values};")
        elif kind == "upsert":
            lake.run(
                "INSERT OVERWRITE t SELECT id, region, n + id % 2 FROM t WHERE region = 'eu';",
                BATCH,
            )
        elif kind in ("compact", "resolve"):
            lake.call("rewrite_data_files" if kind == "compact" else "rewrite_delete_files")
        elif kind == "java":
            lake.java("prepare-compaction")
            lake.java("commit-compaction")
        else:
            lake.java("write", ids=ids, by=kind, rows=self.rows(ids[:5]), format=format)


def changes(lake, hint):
    sql = f"SELECT * FROM t /*+ OPTIONS('changelog' = 'true', {hint}) */;"
    lines = lake.run(sql, "--output", "changelog").stdout.splitlines()[1:]
    return [(kind, tuple(row)) for kind, *row in map(json.loads, lines)]


@local
@pytest.mark.parametrize(("version", "is_keyed"), [(2, True), (3, True), (2, False), (3, False)])
def test_folding_the_changelog_gives_the_table_at_every_snapshot(lake, version, is_keyed, full):
    history = History(lake, version + 2 * is_keyed, version, is_keyed)
    for _ in range(90 if full else 9):
        history.step()
    before, start = Counter(), ""
    for snapshot in sorted(lake.table().snapshots(), key=lambda each: each.sequence_number):
        id = snapshot.snapshot_id
        after = Counter(map(tuple, as_text(lake.java("read", snapshot=id))))
        found = changes(lake, f"{start}'end-snapshot-id' = '{id}'")
        # Just the difference: no row that a rewrite carried over, and nothing for a compaction.
        assert Counter(row for kind, row in found if kind[0] == "+") == after - before
        assert Counter(row for kind, row in found if kind[0] == "-") == before - after
        updated = {row[0] for row in after - before} & {row[0] for row in before - after}
        olds = [at for at, (kind, row) in enumerate(found) if kind == "-U"]
        assert {found[at][1][0] for at in olds} == (updated if is_keyed else set())
        assert all(
            found[at + 1][0] == "+U" and found[at + 1][1][0] == found[at][1][0] for at in olds
        )
        before, start = after, f"'start-snapshot-id' = '{id}', "
    whole = lake.query("SELECT * FROM t /*+ OPTIONS('changelog' = 'true') */;", BATCH)
    assert whole == sorted(map(list, before.elements()), key=str)


@local
def test_a_followed_changelog_stays_exact_through_kills_rescaling_and_a_rollback(lake, other, full):
    history = History(lake, 9, 3, is_keyed=True)
    other.name = f"{lake.database}.totals"
    other.run("CREATE TABLE totals (region STRING PRIMARY KEY NOT ENFORCED, c BIGINT, s BIGINT);")
    other.project.write(f"""{other.preamble}
        INSERT INTO totals SELECT region, COUNT(*), SUM(id * n) FROM t
        /*+ OPTIONS('streaming' = 'true', 'changelog' = 'true', 'monitor-interval' = '20 ms') */
        GROUP BY region;""")
    flags = ["-Dexecution.checkpointing.interval=10ms", "-Dexecution.batch-rows=2"]

    def is_exact():
        totals = {}
        for row in lake.java("read"):
            total = totals.setdefault(row["region"], {"region": row["region"], "c": 0, "s": 0})
            total["c"] += 1
            total["s"] += row["id"] * row["n"]
        return ordered(other.java("read")) == ordered(list(totals.values()))

    for turn in range(60 if full else 6):
        history.step()
        undone = lake.table().current_snapshot().snapshot_id
        history.step()
        committed = other.java("locate")
        process = other.project.start(*flags, f"-Dparallelism.default={1 + turn % 3}")
        if turn == 3:
            wait_until(is_exact, "the changes before the rollback")
            lake.java("alter", change="roll-back", to=undone)
        with contextlib.suppress(TimeoutError):  # both steps may have been compactions
            wait_until(lambda old=committed: other.java("locate") != old, "a commit", 3)
        time.sleep(history.chance.uniform(0, 0.02))
        assert process.poll() is None, process.stderr.read()
        process.kill()
        process.wait()
    lake.java("write", rows=history.rows([99]))
    process = other.project.start(*flags)
    wait_until(is_exact, "the last change")
    stop(process)
    assert is_exact()
