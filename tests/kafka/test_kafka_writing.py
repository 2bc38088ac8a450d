"""What the Java client reads in topics that the sinks wrote."""

import json

import pytest

from topics import JSON, UPSERT, exactly_once

NUMBERS = """CREATE TABLE numbers (id BIGINT) WITH ('connector' = 'datagen',
    'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '{}',
    'rows-per-second' = '100000000');"""


@pytest.fixture(params=["none", "at-least-once", "exactly-once"])
def guarantee(request):
    return exactly_once() | {"sink.delivery-guarantee": request.param}


def test_keys_go_where_the_java_client_puts_them(project, new_topic, guarantee):
    ours, theirs = new_topic(partitions=7), new_topic(partitions=7)
    keyed = JSON | {"key.format": "raw", "key.fields": "name"}
    project.run(
        NUMBERS.format(299)
        + ours.table("k", "id BIGINT, name STRING", keyed | guarantee)
        + "INSERT INTO k SELECT id, IF(id = 0, '', 'é' || CAST(id * id AS STRING)) FROM numbers"
    )
    assert ours.ids() == list(range(300))
    places = {message["key"]: message["partition"] for message in ours.messages()}
    theirs.send({"key": key, "value": ""} for key in places)
    assert places == {message["key"]: message["partition"] for message in theirs.messages()}


def test_each_fixed_writer_keeps_to_one_partition(project, new_topic):
    topic = new_topic(partitions=5)
    table = topic.table("k", options=JSON | {"sink.partitioner": "fixed"})
    project.run(
        NUMBERS.format(999) + table + "INSERT INTO k SELECT * FROM numbers",
        "-Dparallelism.default=3",
    )
    assert {message["partition"] for message in topic.messages()} == {0, 1, 2}
    assert topic.ids() == list(range(1000))


def test_metadata_is_written(project, new_topic, guarantee):
    first, second = new_topic(), new_topic()
    columns = """text STRING, `topic` STRING METADATA, ts TIMESTAMP(3) METADATA FROM 'timestamp',
        headers MAP<STRING, BYTES> METADATA, `offset` BIGINT METADATA VIRTUAL"""
    options = {"format": "raw", "topic": f"{first.name};{second.name}"} | guarantee
    project.run(
        first.table("k", columns, options)
        + f"""INSERT INTO k VALUES
          ('', '{first.name}', TIMESTAMP '1970-01-01 01:00:01',
           MAP['a', x'01FF', 'b', CAST(NULL AS BYTES)]),
          (CAST(NULL AS STRING), '{second.name}', TIMESTAMP '1970-01-01 01:00:02',
           CAST(NULL AS MAP<STRING, BYTES>))""",
        "-Dtable.local-time-zone=Europe/Berlin",
    )
    place = {"partition": 0, "offset": 0, "key": None}
    headers = [["a", "\x01\xff"], ["b", None]]
    assert first.messages() == [place | {"value": "", "timestamp": 1000, "headers": headers}]
    assert second.messages() == [place | {"value": None, "timestamp": 2000, "headers": []}]


def test_upserts_leave_the_last_row_of_each_key_or_a_tombstone(project, new_topic, guarantee):
    topic = new_topic(partitions=3)
    options = UPSERT | guarantee | {"value.fields-include": "EXCEPT_KEY"}
    project.run(
        NUMBERS.format(104)
        + topic.table("k", "id BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT", options)
        + """INSERT INTO k SELECT id % 10, COUNT(*) FROM numbers
             GROUP BY id % 10 HAVING COUNT(*) < 11""",
        "-Dexecution.batch-rows=3",
        "-Dparallelism.default=1",
    )
    last = {json.loads(message["key"])["id"]: message["value"] for message in topic.messages()}
    assert last == {key: '{"n":10}' if key >= 5 else None for key in range(10)}


def test_a_batch_larger_than_one_staged_file_is_written_in_order(project, topic):
    project.run(
        NUMBERS.format(19_999)
        + topic.table("k", "id BIGINT, filler STRING", JSON | exactly_once())
        + "INSERT INTO k SELECT id, REPEAT('x', 1000) FROM numbers",
        "-Dexecution.runtime-mode=batch",
        "-Dparallelism.default=1",
    )
    assert [json.loads(each["value"])["id"] for each in topic.messages()] == list(range(20_000))
    assert not list(project.folder.glob(".moulin/**/kafka-*/*"))
