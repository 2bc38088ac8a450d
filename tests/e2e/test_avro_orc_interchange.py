"""Avro and ORC files against those of fastavro and PyArrow."""

import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pytest

from warehouse import query

BATCH = "-Dexecution.runtime-mode=batch"
COLUMNS = """id INT NOT NULL, b BOOLEAN, i TINYINT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(9, 2),
    wide DECIMAL(38, 4), s STRING, y BYTES, dt DATE, ts TIMESTAMP(6), tz TIMESTAMP_LTZ(3),
    a ARRAY<ROW<x INT, z STRING>>, m MAP<STRING, ARRAY<INT>>, r ROW<q ROW<p BIGINT>, w STRING>"""
FULL = {
    "id": 0,
    "b": True,
    "i": -128,
    "l": -(2**63),
    "f": 1.5,
    "d": -1e300,
    "n": Decimal("-1.28"),
    "wide": Decimal("-9999999999999999999999.9999"),
    "s": "é東😀",
    "y": b"\0\xff",
    "dt": date(1, 1, 1),
    "ts": datetime(1960, 2, 29, 23, 59, 59, 999_999),
    "tz": datetime(2026, 3, 2, 7, 59, 30, 250_000, UTC),
    "a": [{"x": 1, "z": None}, None, {"x": None, "z": ""}],
    "m": {"k": [1, None], "": None, "e": []},
    "r": {"q": None, "w": "w"},
}
ROWS = [FULL, dict.fromkeys(FULL) | {"id": 1}, FULL | {"id": 2, "a": [], "r": {"q": {"p": 3}}}]
ROWS[2]["r"]["w"] = None
ARROW = pa.schema(
    {
        "id": pa.int32(),
        "b": pa.bool_(),
        "i": pa.int8(),
        "l": pa.int64(),
        "f": pa.float32(),
        "d": pa.float64(),
        "n": pa.decimal128(9, 2),
        "wide": pa.decimal128(38, 4),
        "s": pa.string(),
        "y": pa.binary(),
        "dt": pa.date32(),
        "ts": pa.timestamp("ns"),
        "tz": pa.timestamp("ns", "UTC"),
        "a": pa.list_(pa.struct({"x": pa.int32(), "z": pa.string()})),
        "m": pa.map_(pa.string(), pa.list_(pa.int32())),
        "r": pa.struct({"q": pa.struct({"p": pa.int64()}), "w": pa.string()}),
    }
)


def table(name, columns, file_format, more=""):
    return f"""CREATE TABLE {name} ({columns})
        WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = '{file_format}' {more});"""


def record(name, **fields):
    listed = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def write_avro(path, schema, rows, **settings):
    with path.open("wb") as file:
        fastavro.writer(file, schema, rows, **settings)


def copy(project, source_format, target_format, more):
    script = table("given", COLUMNS, source_format) + table("made", COLUMNS, target_format, more)
    project.run(script + "INSERT INTO made SELECT * FROM given;", "-Dparallelism.default=1")
    (file,) = (project.folder / "made").iterdir()
    return file


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2"])
def test_every_type_goes_from_pyarrows_orc_to_fastavro_and_back(project, codec):
    given = pa.Table.from_pylist(ROWS, ARROW)
    pa.orc.write_table(given, project.folder / "given", compression="zstd")
    more = f", 'avro.codec' = '{codec}', 'avro.timestamp_mapping.legacy' = 'false'"
    made = copy(project, "orc", "avro", more)
    reader = fastavro.reader(io.BytesIO(made.read_bytes()))
    assert (list(reader), reader.codec) == (ROWS, codec)

    made.unlink()
    write_avro(project.folder / "given", reader.writer_schema, ROWS, codec=codec, sync_interval=1)
    assert pa.orc.read_table(copy(project, "avro", "orc", "")).to_pylist() == given.to_pylist()


@pytest.mark.parametrize(("codec", "arrows_name"), [("snappy", "snappy"), ("zstandard", "zstd")])
def test_arrows_codecs_open_avro_blocks(project, codec, arrows_name):
    declaration = table("t", "s STRING NOT NULL", "avro", f", 'avro.codec' = '{codec}'")
    project.run(declaration + "INSERT INTO t VALUES (REPEAT('a', 50));")
    (file,) = (project.folder / "t").iterdir()
    content = file.read_bytes()
    block = content.split(content[-16:])[1][2:]
    packed = block[:-4] if codec == "snappy" else block
    assert pa.decompress(packed, 51, arrows_name, asbytes=True) == bytes([100]) + b"a" * 50
    assert query(project, declaration + "SELECT * FROM t;") == [["a" * 50]]


@pytest.mark.parametrize("codec", ["none", "snappy", "lz4", "zstd"])
def test_pyarrow_reads_moulins_orc(project, codec):
    more = f""", 'orc.compress' = '{codec}', 'orc.stripe.size' = '1 kb',
        'orc.compress.size' = '4 kb', 'orc.row.index.stride' = '1000',
        'orc.bloom.filter.columns' = 'n'"""
    (project.folder / "given").write_text("".join(f"{n * n}\n" for n in range(30_000)))
    project.run(
        table("given", "n INT", "csv")
        + table("t", "n INT, c TIME", "orc", more)
        + "INSERT INTO t SELECT n, TIME '00:00:02' FROM given;",
        "-Dparallelism.default=1",
    )
    (path,) = (project.folder / "t").iterdir()
    file = pa.orc.ORCFile(path)
    assert file.nstripes > 1
    assert (file.row_index_stride, file.compression_size) == (1000, 4096)
    assert file.compression == codec.upper().replace("NONE", "UNCOMPRESSED")
    assert file.read().to_pylist() == [{"n": n * n, "c": 2_000_000} for n in range(30_000)]


def test_orc_keeps_far_times_and_refuses_the_second_that_it_would_move(project):
    declaration = table("t", "ts TIMESTAMP(3)", "orc")
    times = ["0001-01-01 00:00:00.001", "1969-12-31 23:59:58.500", "9999-12-31 23:59:59.999"]
    values = ", ".join(f"(TIMESTAMP '{text}')" for text in times)
    script = f"{declaration} INSERT INTO t VALUES {values}; SELECT * FROM t;"
    assert query(project, script, BATCH) == [[text] for text in times]
    script = declaration + "INSERT INTO t VALUES (TIMESTAMP '1969-12-31 23:59:59.500');"
    assert "last second of 1969" in project.run(script, status=1).stderr


def test_reads_avro_that_no_table_wrote(project):
    decimal = {"type": "fixed", "name": "money", "size": 20, "logicalType": "decimal"}
    schema = record(
        "one.Top",
        skipped={"type": "map", "values": ["null", "double", record("two.Top", x="bytes")]},
        Colour={"type": "enum", "name": "colour", "symbols": ["RED", "GREEN"]},
        again="colour",
        n=decimal | {"precision": 40, "scale": 1},
        either=["int", "null", "long"],
        c={"type": "long", "logicalType": "time-micros"},
        micros={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
        inner="two.Top",
    )
    row = {
        "skipped": {"a": None, "b": 1.5, "c": {"x": b"x"}},
        "Colour": "GREEN",
        "again": "RED",
        "n": Decimal("-1.5"),
        "either": 2**40,
        "c": time(1, 2, 3),
        "micros": 1_000_001,
        "inner": {"x": b"text"},
    }
    write_avro(project.folder / "t", schema, [row])
    columns = """colour STRING, again STRING, n DECIMAL(5, 2), either BIGINT, c TIME,
        micros TIMESTAMP(6), `inner` ROW<x STRING>, absent INT"""
    assert query(project, table("t", columns, "avro") + "SELECT * FROM t;") == [
        [
            *["GREEN", "RED", "-1.50", str(2**40), "01:02:03"],
            *["1970-01-01 00:00:01.000001", "(text)", None],
        ]
    ]


def test_parallel_readers_share_one_file(project):
    rows = [{"n": n * 7919} for n in range(20_000)]
    write_avro(project.folder / "a", record("r", n="long"), rows, sync_interval=500)
    settings = {"stripe_size": 1024, "batch_size": 1000}
    pa.orc.write_table(pa.Table.from_pylist(rows), project.folder / "o", **settings)
    for name, file_format in [("a", "avro"), ("o", "orc")]:
        declaration = table(name, "n BIGINT", file_format, ", 'source.min-split-size' = '100'")
        read = query(project, f"{declaration} SELECT n FROM {name};", "-Dparallelism.default=7")
        assert sorted(int(row[0]) for row in read) == [row["n"] for row in rows]


def test_a_file_that_is_cut_short_or_of_another_type_is_named(project):
    write_avro(project.folder / "t", record("r", n="long"), [{"n": 1}])
    whole = (project.folder / "t").read_bytes()
    for content, columns, file_format, message in [
        (whole[:-1], "n INT", "avro", "/t: row 1: The Avro file is cut short."),
        (whole, "n STRING", "avro", "/t: field 'n': Avro's long can't be read as STRING."),
        (json.dumps({"n": 1}).encode(), "n INT", "avro", "/t: It is not an Avro file."),
        (whole, "n INT", "orc", "/t: Not a sound ORC file"),
    ]:
        (project.folder / "t").write_bytes(content)
        script = table("t", columns, file_format) + "SELECT * FROM t;"
        assert message in project.run(script, status=1).stderr
