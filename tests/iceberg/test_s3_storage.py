"""Files on S3, checked through PyArrow's own client."""

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from seaweedfs import ACCESS_KEY, REGION, SECRET_KEY
from warehouse import query


def files_table(name, path):
    return f"""CREATE TABLE {name} (id BIGINT, word STRING)
               WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'parquet');"""


def put_words(seaweedfs, s3):
    rows = pa.table({"id": [1, 2], "word": ["a", "b"]})
    pq.write_table(rows, s3.removeprefix("s3://") + "/in/a b%.parquet", filesystem=seaweedfs.files)


def test_a_file_of_several_parts_is_written_whole(project, seaweedfs, s3):
    project.run(
        files_table("t", s3)
        + """CREATE TABLE g (id BIGINT, word STRING) WITH (
               'connector' = 'datagen', 'fields.word.length' = '1000',
               'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '30000');
             INSERT INTO t SELECT * FROM g;""",
        "-Dexecution.runtime-mode=batch",
        "-Dparallelism.default=1",
    )
    written = pq.ParquetDataset(s3.removeprefix("s3://"), filesystem=seaweedfs.files)
    assert [seaweedfs.files.get_file_info(name).size > 10 << 20 for name in written.files] == [True]
    assert sorted(written.read()["id"].to_pylist()) == list(range(1, 30001))


def test_files_are_compacted_and_marked(project, seaweedfs, s3):
    project.run(
        f"""CREATE TABLE t (id BIGINT) WITH (
              'connector' = 'filesystem', 'path' = '{s3}', 'format' = 'parquet',
              'auto-compaction' = 'true', 'sink.partition-commit.policy.kind' = 'success-file');
            CREATE TABLE g (id BIGINT) WITH ('connector' = 'datagen',
              'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '30000');
            INSERT INTO t SELECT id FROM g GROUP BY id;""",
        "-Dexecution.runtime-mode=batch",
        "-Dparallelism.default=3",
    )
    listing = seaweedfs.files.get_file_info(pa.fs.FileSelector(s3.removeprefix("s3://")))
    marker, file = sorted(entry.path for entry in listing)
    assert marker.endswith("/_SUCCESS")
    written = pq.read_table(file, filesystem=seaweedfs.files)
    assert sorted(written["id"].to_pylist()) == list(range(1, 30001))


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_another_writers_files_are_read(project, seaweedfs, s3, scheme):
    put_words(seaweedfs, s3)
    sql = files_table("t", scheme + s3.removeprefix("s3") + "/in/") + "SELECT * FROM t;"
    assert query(project, sql) == [["1", "a"], ["2", "b"]]


def test_flinks_options_say_where_the_store_is(project, seaweedfs, s3, monkeypatch):
    put_words(seaweedfs, s3)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    sql = f"""SET 's3.endpoint' = '{seaweedfs.endpoint}'; SET 's3.endpoint.region' = '{REGION}';
              SET 's3.access-key' = '{ACCESS_KEY}'; SET 's3.secret-key' = '{SECRET_KEY}';
              SET 's3.path.style.access' = 'true';
              {files_table("t", s3 + "/in")} SELECT COUNT(*) FROM t;"""
    assert query(project, sql, "-Dexecution.runtime-mode=batch") == [["2"]]


def test_a_wrong_key_is_an_error_that_names_the_path(project, s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    error = project.run(files_table("t", s3) + "SELECT * FROM t;", status=1).stderr
    assert s3 in error and "ACCESS_DENIED" in error and "not-the-secret" not in error
