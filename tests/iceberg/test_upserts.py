"""Changes by key, as the Java library, DuckDB, PyIceberg and a plain model see them."""

import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent

from changes import COLUMNS, Changes
from lake import NO_UPKEEP, ordered

EQUALITY = DataFileContent.EQUALITY_DELETES
POSITION = DataFileContent.POSITION_DELETES


@pytest.mark.parametrize("version", ["2", "3"])
@pytest.mark.parametrize("upsert", ["false", "true"])
@pytest.mark.parametrize(
    "partitioning", ["", "PARTITIONED BY (bucket(3, id))", "PARTITIONED BY (region)"]
)
def test_every_reader_agrees_with_the_model_through_each_kind_of_compaction(
    lake, version, upsert, partitioning
):
    properties = {"format-version": version, "write.upsert.enabled": upsert} | NO_UPKEEP
    lake.create(f"({COLUMNS}) {partitioning}", properties)
    changes = Changes(seed=partitioning + version + upsert)
    for _ in range(3):
        changes.apply(lake, 200)
    lake.check(changes.rows)
    assert lake.files(EQUALITY)
    assert {file.file_format for file in lake.files(POSITION)} == {
        "PUFFIN" if version == "3" else "PARQUET"
    }

    lake.call("rewrite_delete_files")
    assert not lake.files(EQUALITY)
    lake.check(changes.rows)

    changes.apply(lake, 100)
    lake.java("prepare-compaction")
    changes.apply(lake, 100)
    lake.java("commit-compaction")
    lake.check(changes.rows)

    lake.call("rewrite_data_files")
    assert not lake.files(EQUALITY) + lake.files(POSITION)
    lake.check(changes.rows)
    assert lake.table().current_snapshot().summary["total-records"] == str(len(changes.rows))


def test_a_key_is_deleted_in_its_own_partition_until_the_partitioning_changes(lake):
    lake.create(f"({COLUMNS}) PARTITIONED BY (region)", NO_UPKEEP)
    changes = Changes(seed=1)
    changes.apply(lake, 300)
    changes.inserts = False  # an insert has no old row to tell where the table may hold its key
    changes.apply(lake, 100)
    assert len(lake.table().specs()) == 1
    lake.run("ALTER TABLE t ADD PARTITION FIELD bucket(2, id);")
    changes.apply(lake, 100)
    # DuckDB fails while equality deletes of the earlier spec remain, whoever wrote them.
    assert ordered(lake.java("read")) == ordered(changes.rows)
    lake.call("rewrite_delete_files")
    changes.inserts = True
    changes.apply(lake, 100)
    lake.check(changes.rows)
    lake.run("ALTER TABLE t DROP PARTITION FIELD region;")
    changes.apply(lake, 100)
    lake.call("rewrite_data_files")
    changes.apply(lake, 100)
    lake.check(changes.rows)


def test_a_key_moves_into_and_out_of_the_null_partition(lake):
    lake.create(f"({COLUMNS}) PARTITIONED BY (region)", NO_UPKEEP)
    changes = Changes(seed=5)
    for regions in [("eu",), ("eu", "us"), ("eu", None), ("us", None)]:
        changes.regions = regions
        changes.apply(lake, 200)
        lake.check(changes.rows)


def test_an_upsert_without_the_old_row_finds_it_in_any_partition(lake):
    lake.create(f"({COLUMNS}) PARTITIONED BY (region)", {"write.upsert.enabled": "true"})
    lake.run("""INSERT INTO t VALUES (1, 'eu', 'a'), (2, 'eu', 'b');
                INSERT INTO t VALUES (1, 'us', 'c');""")
    lake.check([{"id": 1, "region": "us", "note": "c"}, {"id": 2, "region": "eu", "note": "b"}])


def test_a_filter_does_not_bring_a_replaced_row_back(lake, seaweedfs):
    lake.create(f"({COLUMNS})", {"write.upsert.enabled": "true"})
    lake.run("INSERT INTO t VALUES (1, 'eu', 'old'); INSERT INTO t VALUES (1, 'us', 'new');")
    assert lake.java("read", column="note", equals="old") == []
    assert lake.query("SELECT id FROM t WHERE note = 'old';") == []
    for file in lake.files(EQUALITY):
        stored = pq.read_schema(file.file_path.removeprefix("s3://"), filesystem=seaweedfs.files)
        assert stored.names == ["id"] and list(file.lower_bounds) == [1]


def test_deletes_by_long_strings_and_decimals_survive_the_bounds(lake):
    lake.create(
        "(name STRING, amount DECIMAL(20, 2), n INT, PRIMARY KEY (name, amount) NOT ENFORCED)",
        {"write.upsert.enabled": "true", "write.parquet.row-group-size-bytes": "1"} | NO_UPKEEP,
    )
    names = ["é" * 16 + "a", "é" * 16 + "z", "\U0010ffff" * 17, ""]
    keys = [(name, amount) for name in names for amount in ["-1.28", "1.28"]]
    values = ", ".join(f"('{name}', {amount}, 0)" for name, amount in keys)
    updates = "".join(f"INSERT INTO t VALUES ('{name}', {amount}, 1);" for name, amount in keys)
    lake.run(f"INSERT INTO t VALUES {values}; {updates}", "-Dexecution.batch-rows=2")
    expected = [{"name": name, "amount": amount, "n": 1} for name, amount in keys]
    lake.check(expected)
    lake.java("prepare-compaction")
    lake.java("commit-compaction")
    lake.check(expected)


@pytest.mark.parametrize("key", ["k", "n"], ids=["the query's key", "another key"])
def test_an_aggregate_keeps_one_row_for_each_key_with_any_number_of_writers(lake, key):
    lake.create(
        f"(k BIGINT, n BIGINT, PRIMARY KEY ({key}) NOT ENFORCED) PARTITIONED BY (truncate(7, n))"
    )
    lake.run(
        """CREATE TEMPORARY TABLE numbers (id BIGINT) WITH (
             'connector' = 'datagen', 'rows-per-second' = '5000', 'fields.id.kind' = 'sequence',
             'fields.id.start' = '0', 'fields.id.end' = '2499');
           INSERT INTO t /*+ OPTIONS('write-parallelism' = '3') */
             SELECT CAST(FLOOR(SQRT(id)) AS BIGINT) AS k, COUNT(*) FROM numbers
             GROUP BY CAST(FLOOR(SQRT(id)) AS BIGINT);""",
        "-Dexecution.checkpointing.interval=50ms",
        "-Dexecution.batch-rows=16",
        "-Dparallelism.default=2",
    )
    lake.check([{"k": k, "n": 2 * k + 1} for k in range(50)])


def test_rows_keep_their_lineage_through_an_upgrade_and_compaction(lake):
    lake.create(f"({COLUMNS})", NO_UPKEEP)
    changes = Changes(seed=2)
    changes.apply(lake, 200)
    lake.run("ALTER TABLE t SET ('format-version' = '3');")
    changes.apply(lake, 100)
    changes.apply(lake, 100)

    def lineage():
        rows = lake.java("read", lineage=True)
        return {row["id"]: (row["_row_id"], row["_last_updated_sequence_number"]) for row in rows}

    before = lineage()
    assert len({row_id for row_id, _ in before.values()} - {None}) == len(changes.rows)
    assert {number for _, number in before.values()} == {1, 2, 3}
    for procedure in ["rewrite_manifests", "rewrite_delete_files", "rewrite_data_files"]:
        lake.call(procedure)
        assert lineage() == before, procedure
        lake.check(changes.rows)
