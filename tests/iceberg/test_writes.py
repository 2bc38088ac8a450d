"""Appends, overwrites, branches, and the properties that shape files."""

import json

import pyarrow.parquet as pq
import pytest

from lake import BATCH, NO_UPKEEP, numbers
from test_iceberg_writing import TYPES


def rows(*pairs):
    return [{"id": number, "region": region} for number, region in pairs]


@pytest.mark.parametrize("version", ["2", "3"])
def test_every_type_reads_the_same_before_and_after_compaction(lake, version):
    columns = "id INT NOT NULL, " + ", ".join(f"c{i} {case[0]}" for i, case in enumerate(TYPES))
    given = {f"c{i}": case[1] for i, case in enumerate(TYPES)}
    (lake.folder / "1.json").write_text(json.dumps({"id": 1, **given}))
    (lake.folder / "2.json").write_text(json.dumps({"id": 2}))
    lake.create(f"({columns})", {"format-version": version})
    for name in ["1.json", "2.json"]:
        lake.run(f"""CREATE TEMPORARY TABLE source ({columns})
                       WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'json');
                     INSERT INTO t SELECT * FROM source;""")
    expected = [
        {"id": 1, **{f"c{i}": case[2] for i, case in enumerate(TYPES)}},
        {"id": 2, **dict.fromkeys(given)},
    ]
    lake.check(expected)
    assert lake.call("rewrite_data_files")[0][:2] == ["2", "1"]
    lake.check(expected)
    lake.java("prepare-compaction")
    lake.java("commit-compaction")
    lake.check(expected)


def test_overwrite_replaces_just_the_partitions_that_get_rows(lake):
    lake.create("(id INT, region STRING) PARTITIONED BY (region)")
    lake.run(
        """INSERT INTO t VALUES (1, 'eu'), (2, 'us'), (3, 'asia'), (4, CAST(NULL AS STRING));
           INSERT OVERWRITE t SELECT id + 10, region FROM t WHERE id IN (1, 4);
           INSERT OVERWRITE t PARTITION (region = 'us') SELECT 20;""",
        BATCH,
    )
    lake.check(rows((11, "eu"), (20, "us"), (3, "asia"), (14, None)))
    assert lake.table().current_snapshot().summary["total-records"] == "4"


def test_overwrite_replaces_all_of_a_table_without_partitions_even_with_no_rows(lake):
    lake.create("(id INT, region STRING, PRIMARY KEY (id) NOT ENFORCED)")
    lake.run("INSERT INTO t /*+ OPTIONS('upsert-enabled' = 'true') */ VALUES (1, 'eu'), (2, 'us');")
    lake.run("INSERT INTO t /*+ OPTIONS('overwrite-enabled' = 'true') */ VALUES (3, 'eu');", BATCH)
    lake.check(rows((3, "eu")))
    lake.run("INSERT OVERWRITE t SELECT * FROM t WHERE id < 0;", BATCH)
    lake.check([])


@pytest.mark.parametrize("region", ["eu", "us"])
def test_overwrite_fails_only_if_another_writer_added_rows_to_its_partition(
    lake, proxy, other, region
):
    lake.create("(id INT, region STRING) PARTITIONED BY (region)")
    lake.run("INSERT INTO t VALUES (1, 'eu');")

    def get_in_first(request):
        if request.is_commit:
            proxy.handle = proxy.forward
            other.run(f"INSERT INTO t VALUES (2, '{region}');")
            other.call("rewrite_data_files")
        return proxy.forward(request)

    proxy.handle = get_in_first
    if region == "eu":
        assert "the partition region=eu" in lake.failure(
            "INSERT OVERWRITE t VALUES (3, 'eu');", BATCH
        )
        lake.check(rows((1, "eu"), (2, "eu")))
    else:
        lake.run("INSERT OVERWRITE t VALUES (3, 'eu');", BATCH)
        lake.check(rows((2, "us"), (3, "eu")))


def test_a_branch_takes_upserts_and_compaction_while_the_main_one_is_written(lake, proxy, other):
    lake.create(
        "(id INT, region STRING, PRIMARY KEY (id) NOT ENFORCED)", {"write.upsert.enabled": "true"}
    )
    lake.run("INSERT INTO t VALUES (1, 'eu');")

    def get_in_first(request):
        if request.is_commit:
            proxy.handle = proxy.forward
            other.run("INSERT INTO t VALUES (2, 'eu');")
        return proxy.forward(request)

    on_branch = "INSERT INTO t /*+ OPTIONS('branch' = 'audit') */ VALUES"
    lake.run(f"{on_branch} (1, 'us');")
    proxy.handle = get_in_first
    lake.run(f"{on_branch} (3, 'us');")
    lake.call("rewrite_data_files", "branch => 'audit'")
    assert sorted(lake.java("read", branch="audit"), key=str) == rows((1, "us"), (3, "us"))
    lake.check(rows((1, "eu"), (2, "eu")))


@pytest.mark.parametrize(("mode", "files"), [("none", 12), ("hash", 4)])
def test_hash_distribution_gives_each_partition_one_writer(lake, mode, files):
    lake.create("(id BIGINT) PARTITIONED BY (bucket(4, id))", {"write.distribution-mode": mode})
    lake.run(
        numbers(3000) + "INSERT INTO t SELECT * FROM numbers GROUP BY id;",
        BATCH,
        "-Dparallelism.default=3",
    )
    assert len(lake.files()) == files
    lake.check([{"id": i} for i in range(1, 3001)])


@pytest.mark.parametrize("lake", ["sqlite"], indirect=True)
def test_files_follow_the_tables_properties(lake):
    lake.create(
        "(id BIGINT, word STRING, amount DECIMAL(30, 2), r ROW<x INT>)",
        {
            "write.target-file-size-bytes": "600000",
            "write.parquet.row-group-size-bytes": "100000",
            "write.parquet.compression-codec": "gzip",
            "write.metadata.metrics.column.word": "counts",
            "write.metadata.metrics.column.amount": "none",
            **{
                f"write.parquet.bloom-filter-enabled.column.{name}": "true"
                for name in ["id", "word", "amount", "r.x"]
            },
        },
    )
    lake.run(
        numbers(60_000)
        + """INSERT INTO t SELECT id * 2, MD5(CAST(id AS STRING)), id, ROW(CAST(id AS INT))
                             FROM numbers;""",
        BATCH,
        "-Dparallelism.default=1",
    )
    files = lake.files()
    assert len(files) > 1 and all(file.file_size_in_bytes < 900_000 for file in files)
    assert set(files[0].lower_bounds) == {1, 5} and set(files[0].value_counts) == {1, 2, 5}
    path = files[0].file_path.removeprefix("file://")
    footer = pq.read_metadata(path)
    assert footer.num_row_groups > 1 and footer.row_group(0).column(0).compression == "GZIP"

    def excluded(column, value):
        probe = (
            "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, ?, ?) ORDER BY row_group_id"
        )
        return [each for (each,) in lake.duckdb().execute(probe, [path, column, value]).fetchall()]

    row = pq.ParquetFile(path).read_row_group(1).to_pylist()[5]
    for name in ["id", "word"]:
        assert excluded(name, row[name]) == [group != 1 for group in range(footer.num_row_groups)]
    assert all(excluded("id", row["id"] + 1))
    # The Java reader skips a row group by its filters.
    for column, value in [
        ("word", row["word"]),
        ("r.x", row["r"]["x"]),
        ("amount", str(row["amount"])),
    ]:
        assert [each["id"] for each in lake.java("read", column=column, equals=value)] == [
            row["id"]
        ]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("BINARY(2)", "x'010203'", "The value x'010203' of 'c' has 3 bytes"),
        ("INT NOT NULL", "CAST(NULL AS INT)", "Column 'c'"),
        ("ROW<x INT NOT NULL>", "ROW(NULLIF(1, 1))", "'c.x'"),
    ],
)
def test_a_row_that_does_not_fit_is_named_and_nothing_is_committed(lake, column, value, message):
    lake.create(f"(id BIGINT, c {column})", NO_UPKEEP)
    good = {"B": "x'0102'", "I": "1", "R": "ROW(1)"}[column[0]]
    insert = f"INSERT INTO t SELECT id, {good} FROM numbers UNION ALL SELECT 0, {value};"
    assert message in lake.failure(
        numbers(5000) + insert, "-Dtable.exec.legacy-cast-behaviour=enabled"
    )
    assert lake.table().current_snapshot() is None


def test_each_snapshot_tells_the_watermark_that_it_is_complete_up_to(lake):
    lake.create("(id BIGINT, ts TIMESTAMP_LTZ(3))")
    timed = numbers(3000, ", ts AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR ts AS ts", rate=3000)
    lake.run(
        timed + "INSERT INTO t SELECT * FROM numbers;",
        "-Dexecution.checkpointing.interval=100ms",
        "-Dpipeline.auto-watermark-interval=10ms",
        "-Dparallelism.default=1",
    )
    snapshots = sorted(lake.table().snapshots(), key=lambda each: each.sequence_number)
    marks = [int(each.summary["moulin.watermark"] or 0) for each in snapshots]
    assert marks == sorted(marks) and len(set(marks)) > 2
    for snapshot, mark in zip(snapshots, marks, strict=True):
        held = {row["id"] for row in lake.java("read", snapshot=snapshot.snapshot_id)}
        assert held >= set(range(1, mark + 1))
