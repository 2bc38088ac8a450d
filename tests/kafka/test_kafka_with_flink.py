"""Moulin and a real Flink on the same topics."""

import json
import random
from collections import Counter

import pytest

from services import wait_until
from topics import FROM_START, JSON, OFTEN, TO_END, UPSERT, WHOLE, await_true, stop
from warehouse import query

PATIENCE_S = 300
SETTINGS = {"parallelism.default": "1", "table.local-time-zone": "UTC"}


def checked(reply):
    assert "error" not in reply, reply["error"]
    return reply


def rows_left_by(changes):
    rows = Counter()
    for kind, *row in changes:
        rows[tuple(row)] += 1 if kind.startswith("+") else -1
    assert min(rows.values(), default=0) >= 0
    return sorted(rows.elements(), key=str)


def on_flink(flink, script):
    return rows_left_by(checked(flink.run(script, SETTINGS, PATIENCE_S))["changes"])


def on_moulin(project, script):
    output = project.run(script, "--output", "changelog", "-Dtable.local-time-zone=UTC").stdout
    return rows_left_by(map(json.loads, output.splitlines()[1:]))


def test_orders_are_joined_to_the_rate_of_their_time(project, flink, new_topic):
    chance = random.Random(7)
    orders, rates = new_topic(partitions=3), new_topic(partitions=2)
    currencies = ["EUR", "GBP", "JPY", "CHF", "SEK"]
    rates.send(
        {
            "key": {"currency": (currency := chance.choice(currencies[:4]))},
            "value": {"currency": currency, "rate": chance.randrange(1000)},
            "timestamp": 5000 + n * 100,
        }
        for n in range(200)
    )
    # Flink's answer for a key that is deleted depends on its timing, unless no order has the key.
    rates.send(
        {"key": {"currency": "XXX"}, "value": value, "timestamp": 30_000}
        for value in [{"currency": "XXX"}, None]
    )
    orders.send(
        {
            "value": {"id": n, "currency": chance.choice(currencies)},
            "partition": n % 3,
            "timestamp": 1000 + n * 25,
        }
        for n in range(1000)
    )
    timed = """ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
        WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE"""
    script = (
        orders.table("orders", f"id INT, currency STRING, {timed}")
        + rates.table(
            "rates", f"currency STRING PRIMARY KEY NOT ENFORCED, rate INT, {timed}", UPSERT | TO_END
        )
        + """SELECT id, o.currency, rate, r.ts FROM orders AS o
             LEFT JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.currency = r.currency"""
    )
    expected = on_flink(flink, script)
    assert len(expected) == 1000
    assert len({row[2] for row in expected}) > 100
    assert on_moulin(project, script) == expected


COLUMNS = "id INT, name STRING, price DECIMAL(10, 2), ts TIMESTAMP(3), tags ARRAY<STRING>"
ROWS = """(VALUES (1, 'a', 1.5, 1), (2, 'é,"', 20.25, 2), (1, CAST(NULL AS STRING), 3.0, 3),
    (3, 'x', 0, 4), (3, 'y', 0, 5), (3, 'z', 0, 6)) AS v (id, name, price, n)"""
VALUES = "CAST(price AS DECIMAL(10, 2)), TIMESTAMP '2026-01-02 03:04:05.678', ARRAY['p', 'q']"
INSERTS = f"SELECT id, name, {VALUES} FROM {ROWS}"
# The key 3 is deleted in the end.
UPDATES = f"""SELECT id, name, {VALUES} FROM (
    SELECT id, MAX(name) AS name, SUM(price) AS price FROM {ROWS}
    GROUP BY id HAVING COUNT(*) < 3)"""
KEYED = COLUMNS + ", PRIMARY KEY (id) NOT ENFORCED"
EXCHANGES = {
    "avro": (COLUMNS, WHOLE | {"format": "avro"}, INSERTS),
    "csv": (
        COLUMNS,
        WHOLE
        | {
            "format": "csv",
            "key.format": "json",
            "key.fields": "id",
            "value.fields-include": "EXCEPT_KEY",
        },
        INSERTS,
    ),
    "debezium": (COLUMNS, WHOLE | {"format": "debezium-json"}, UPDATES),
    "upsert_json": (KEYED, UPSERT | TO_END, UPDATES),
    "upsert_avro": (
        KEYED,
        UPSERT
        | TO_END
        | {"key.format": "avro", "value.format": "avro", "value.fields-include": "EXCEPT_KEY"},
        UPDATES,
    ),
}


def test_each_engine_reads_what_the_other_wrote(project, flink, new_topic):
    def scripts():
        tables = "".join(
            new_topic(partitions=2).table(name, columns, options)
            for name, (columns, options, _) in EXCHANGES.items()
        )
        inserts = "".join(f"INSERT INTO {name} {rows};" for name, (_, _, rows) in EXCHANGES.items())
        reads = " UNION ALL ".join(f"SELECT '{name}' || '', * FROM {name}" for name in EXCHANGES)
        return f"{tables} EXECUTE STATEMENT SET BEGIN {inserts} END;", tables + reads

    write_theirs, read_theirs = scripts()
    write_ours, read_ours = scripts()
    checked(flink.run(write_theirs, SETTINGS, PATIENCE_S))
    project.run(write_ours, "-Dexecution.batch-rows=1")
    expected = on_flink(flink, read_theirs)
    assert len(expected) == 2 * 6 + 3 * 2
    assert on_moulin(project, read_theirs) == expected
    assert on_flink(flink, read_ours) == expected


SOURCE = {"ts_ms": 1500, "db": "shop", "schema": "public", "table": "items"}
EVENTS = {
    "debezium-json": (
        {"before": {"id": 1}, "after": {"id": 2}, "op": "u", "ts_ms": 2500, "source": SOURCE},
        {"after": {"id": 1}, "op": "c"},
        [
            "ingestion-timestamp",
            "source.timestamp",
            "source.database",
            "source.schema",
            "source.table",
        ],
    ),
    "canal-json": (
        {
            "data": [{"id": 2}, {"id": 3}],
            "type": "INSERT",
            "database": "shop",
            "table": "items",
            "pkNames": ["id"],
            "sqlType": {"id": 4},
            "ts": 2500,
            "es": 1500,
        },
        {"data": [{"id": 1}], "type": "INSERT"},
        ["database", "table", "pk-names", "sql-type", "ingestion-timestamp", "event-timestamp"],
    ),
    "maxwell-json": (
        {
            "data": {"id": 2},
            "type": "insert",
            "database": "shop",
            "table": "items",
            "primary_key_columns": ["id"],
            "ts": 25,
        },
        {"data": {"id": 1}, "type": "insert"},
        ["database", "table", "primary-key-columns", "ingestion-timestamp"],
    ),
}


@pytest.mark.parametrize("name", EVENTS)
def test_metadata_of_messages_and_of_change_events(project, flink, topic, name):
    full_event, bare_event, keys = EVENTS[name]
    topic.send(
        [{"value": bare_event}, {"value": None}, {"value": full_event, "headers": [["a", "b"]]}]
    )
    keys = [f"value.{key}" for key in keys]
    keys += ["topic", "partition", "offset", "timestamp", "timestamp-type", "leader-epoch"]
    columns = ", ".join(f"`{key}` STRING METADATA VIRTUAL" for key in keys)
    columns += ", headers MAP<STRING, BYTES> METADATA"
    script = topic.table("k", f"id INT, {columns}", WHOLE | {"format": name}) + "SELECT * FROM k"
    expected = checked(flink.run(script, SETTINGS, PATIENCE_S))["changes"]
    assert len(expected) >= 2
    lines = project.run(script, "--output", "changelog", "-Dtable.local-time-zone=UTC").stdout
    assert [json.loads(line) for line in lines.splitlines()[1:]] == expected


def test_taking_over_a_job_that_flink_stopped_with_a_savepoint(project, flink, new_topic):
    topics = {"quiet": new_topic(partitions=3), "busy": new_topic(partitions=3)}
    tables = f"""CREATE CATALOG lake WITH ('type' = 'iceberg',
        'catalog-type' = 'hadoop', 'warehouse' = 'file://{project.folder}/lake');
        CREATE DATABASE IF NOT EXISTS lake.db;"""
    for name, topic in topics.items():
        tables += topic.table(name, options=JSON | FROM_START | {"properties.group.id": topic.name})
        tables += f"CREATE TABLE IF NOT EXISTS lake.db.{name} (id BIGINT);"
        # Flink never sees a message in the last partition.
        topic.send_ids(range(100), partitions=2)
    inserts = {name: f"INSERT INTO lake.db.{name} SELECT * FROM {name};" for name in topics}

    def consumed(topic):
        return sum(topic.offsets(topic.name).values())

    both = f"{tables} EXECUTE STATEMENT SET BEGIN {''.join(inserts.values())} END;"
    checked(flink.start(both, SETTINGS | {"execution.checkpointing.interval": "1 s"}))
    wait_until(lambda: all(consumed(each) == 100 for each in topics.values()), "Flink", PATIENCE_S)
    topics["busy"].send_ids(range(100, 200), partitions=2)
    savepoint = checked(flink.stop(project.folder / "savepoints"))["savepoint"]
    topics["quiet"].send_ids(range(100, 200), partitions=3)

    distinct = tables + "INSERT INTO lake.db.quiet SELECT DISTINCT id FROM quiet"
    errors = project.run(distinct, status=1).stderr
    assert "were written by Flink's job" in errors
    assert "these operators start empty: " in errors
    assert "or the folder" in project.run(None, "-Dexecution.take-over=grup", status=1).stderr

    for name, choice in {"quiet": "group-offsets", "busy": savepoint}.items():
        topic = topics[name]
        project.write(tables + inserts[name])
        # The second run resumes, and needs no choice.
        for end, flags in {300: [f"-Dexecution.take-over={choice}"], 400: []}.items():
            topic.send_ids(range(end - 100, end), partitions=3)
            job = project.start(OFTEN, f"-Dpipeline.name={name}", *flags)
            await_true(job, lambda topic=topic, end=end: consumed(topic) == end, "Moulin's commit")
            stop(job)
        rows = query(project, tables + f"SELECT id FROM lake.db.{name}")
        assert sorted(int(row[0]) for row in rows) == list(range(400))
