"""Tables that Iceberg's Java library wrote read the same in Moulin as they do there."""

import copy
from pathlib import Path

import pytest

from java_tables import as_text, create
from lake import BATCH, ordered

local = pytest.mark.parametrize("lake", ["hadoop"], indirect=True)
FORMATS = ["parquet", "orc", "avro"]
PLAIN = {"id": "long!", "region": "string", "n": "int"}
EVERY_TYPE = {
    "id": ("long!", 1, 2),
    "flag": ("boolean", True, False),
    "small": ("int", -(2**31), 7),
    "single": ("float", 1.5, -0.25),
    "wide": ("double", 1e300, -2.5),
    "cents": ("decimal(9, 2)", "-1234567.89", "0.01"),
    "huge": ("decimal(38, 10)", "9" * 28 + ".0123456789", "-0.0000000001"),
    "on_day": ("date", "1969-12-31", "2026-03-02"),
    "at_time": ("time", "23:59:59.999", "00:00:00.001"),
    "ts": ("timestamp", "1960-01-01T00:00:00.000001", "2026-03-02T08:00:00.123456"),
    "tz": ("timestamptz", "1960-01-01T00:00:01+00:00", "2026-03-02T08:00:00.123456+00:00"),
    "note": ("string", "", "é😀"),
    "token": (
        "uuid",
        "f79c3e09-677c-4bbd-a479-3f349cb785e7",
        "00000000-0000-0000-0000-000000000001",
    ),
    "code": ("fixed[3]", "00FF10", "010203"),
    "raw": ("binary", "", "FFFE"),
    "items": (["int"], [1, None], []),
    "by_name": (["string", "double"], [["k", None]], [["j", 1.5]]),
    "by_number": (["int", {"a": "string"}], [[1, {"a": "x"}]], []),
    "place": (
        {"city": "string", "lines": [{"n": "long"}]},
        {"city": "Bern", "lines": [{"n": 1}, None]},
        {},
    ),
}


def plain_rows(ids):
    return [{"id": id, "region": ["eu", "us", None][id % 3], "n": id * 10} for id in ids]


def check(lake):
    assert lake.query("SELECT * FROM t;", BATCH) == as_text(lake.java("read"))


@local
@pytest.mark.parametrize("format", FORMATS)
def test_every_type(lake, format):
    """Moulin copies the table, so that the same reader judges both."""
    create(lake, {name: it[0] for name, it in EVERY_TYPE.items()}, 2, ["day(ts)", "cents"])
    rows = [{name: it[which] for name, it in EVERY_TYPE.items()} for which in (1, 2)]
    lake.java("write", rows=[*rows, {"id": 3}], format=format)
    lake.run("CREATE TABLE twin AS SELECT * FROM t;", BATCH)
    twin = copy.copy(lake)
    twin.name = f"{lake.database}.twin"
    assert len(lake.java("read")) == 3
    assert ordered(twin.java("read")) == ordered(lake.java("read"))
    found = lake.query(
        "SELECT place.city FROM t WHERE cents < 0 AND ts < TIMESTAMP '1961-01-01 00:00:00';"
    )
    assert found == [["Bern"]]


@local
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_kind_of_delete_across_changes_of_schema_and_partitioning(lake, format, version):
    def write(**details):
        lake.java("write", format=format, **details)

    ways = ["rewriting"] * 2 if version == 1 else ["position", "equality"]
    create(lake, PLAIN | {"old": "string"}, version, ["region"])
    write(rows=[row | {"old": "gone"} for row in plain_rows(range(30))])
    write(ids=[1, 2, 3], by=ways[0])
    write(ids=[4, 5], by=ways[1], rows=plain_rows([5]))
    check(lake)
    lake.java("alter", change="drop", name="old")
    lake.java("alter", change="add", name="old", type="int")
    lake.java("alter", change="widen", name="n", type="long")
    lake.java("alter", change="rename", name="n", to="amount")
    lake.java("alter", change="bucket", name="id")
    write(rows=[{"id": id, "region": "eu", "amount": 2**40, "old": 1} for id in range(30, 40)])
    write(ids=[6, 31], by=ways[0])
    write(ids=[7, 32], by=ways[1])
    check(lake)
    assert len(lake.java("read")) == 32
    assert lake.query("SELECT amount FROM t WHERE id IN (8, 7, 33);") == [[str(2**40)], ["80"]]


@local
@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_lacks_a_column_has_its_default(lake, format):
    create(lake, {"id": "long!", "place": {"city": "string"}}, 3)
    lake.java("write", rows=[{"id": 1, "place": {"city": "Bern"}}, {"id": 2}], format=format)
    lake.java("alter", change="add", name="price", type="decimal(5, 2)", default="1.50")
    lake.java("alter", change="add", name="zip", parent="place", type="int", default=3000)
    lake.java("write", rows=[{"id": 3, "place": {"zip": 8000}}], format=format)
    assert lake.query("SELECT id, price, place.zip FROM t;") == [
        ["1", "1.50", "3000"],
        ["2", "1.50", None],
        ["3", None, "8000"],
    ]
    assert lake.query("SELECT id FROM t WHERE price > 1;") == [["1"], ["2"]]
    if format != "orc":  # the Java library can't fill in a default there
        assert [row["price"] for row in ordered(lake.java("read"))] == ["1.50", "1.50", None]


@local
def test_a_type_that_cannot_be_read_fails_only_the_queries_that_use_it(lake):
    create(lake, {"id": "long!", "fine": "timestamp_ns"}, 3)
    lake.java("write", rows=[{"id": 1, "fine": "2026-03-02T08:00:00.123456789"}])
    lake.java("alter", change="add", name="blob", type="variant")
    lake.java("alter", change="add", name="void", type="unknown")
    assert lake.query("SELECT id, fine, void FROM t;") == [
        ["1", "2026-03-02 08:00:00.123456789", None]
    ]
    assert "'blob' has the Iceberg type variant" in lake.failure("SELECT * FROM t;")
    assert "can't write" in lake.failure("INSERT INTO t (id) VALUES (2);")


@local
@pytest.mark.parametrize("format", FORMATS)
def test_a_file_with_fewer_rows_than_it_should_have_is_named(lake, format):
    create(lake, PLAIN, 2)
    for count in (50, 5):
        lake.java("write", rows=plain_rows(range(count)), format=format)
    files = sorted(lake.files(), key=lambda file: file.record_count)
    short, long = (Path(file.file_path.removeprefix("file:")) for file in files)
    long.write_bytes(short.read_bytes())
    assert f"{long.name}: It holds 5 rows" in lake.run("SELECT * FROM t;", status=2).stderr


@pytest.mark.parametrize("lake", ["rest", "hadoop", "sqlite"], indirect=True)
def test_register_table_adopts_another_catalogs_table(lake, java, s3):
    elsewhere = copy.copy(lake)
    folder = f"file://{lake.folder}/elsewhere"
    elsewhere._java_catalog = {"type": "hadoop", "warehouse": folder}
    if lake.catalog.get("catalog-type") == "rest":
        elsewhere.name = f"{lake.database}.original"
        elsewhere._java_catalog = lake._java_catalog
    create(elsewhere, PLAIN, 2)
    snapshot = elsewhere.java("write", rows=plain_rows(range(4)))
    file = f"'{elsewhere.java('locate')}'"
    assert lake.call("register_table", file) == [[str(snapshot), "4", "1"]]
    check(lake)
    assert "already exists" in lake.failure(
        f"CALL lake.system.register_table('{lake.name}', {file});"
    )


@local
def test_a_branch_is_read_and_followed_apart_from_the_main_one(lake):
    create(lake, PLAIN, 2)
    first = lake.java("write", rows=plain_rows([1]))
    lake.java("write", rows=plain_rows([2]), branch="audit")
    lake.java("write", rows=plain_rows([3]))
    assert lake.query("SELECT id FROM t /*+ OPTIONS('branch' = 'audit') */;") == [["1"], ["2"]]
    since = f"'branch' = 'audit', 'start-snapshot-id' = '{first}'"
    assert lake.query(f"SELECT id FROM t /*+ OPTIONS({since}) */;") == [["2"]]
