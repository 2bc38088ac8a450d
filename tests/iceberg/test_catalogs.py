"""Each kind of catalog, beside the Java library's client for it."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest

from catalog_proxy import CatalogProxy, Reply
from changes import COLUMNS, Changes
from lake import numbers, options
from seaweedfs import ACCESS_KEY, SECRET_KEY, SPARE_KEYS

KINDS = ["rest", "seaweedfs", "hadoop", "sqlite", "sqlite-s3"]
SLOW_NUMBERS = numbers(400, rate=100)


@pytest.mark.parametrize("lake", KINDS, indirect=True)
def test_a_table_is_made_written_maintained_and_dropped(lake):
    lake.create(f"({COLUMNS}) PARTITIONED BY (region)")
    changes = Changes(seed=3)
    changes.apply(lake, 200)
    changes.apply(lake, 100, "/*+ OPTIONS('upsert-enabled' = 'true') */")
    lake.check(changes.rows)
    lake.java("prepare-compaction")
    lake.java("commit-compaction")
    changes.apply(lake, 100)
    lake.call("rewrite_data_files")
    assert lake.call("expire_snapshots", "CURRENT_TIMESTAMP + INTERVAL '1' HOUR")[0][0] != "0"
    assert len(lake.table().snapshots()) == 1
    lake.check(changes.rows)
    assert lake.query("SHOW TABLES;") == [["t"]]
    assert [lake.database] in lake.query("SHOW DATABASES;")
    assert lake.query("DROP TABLE t; SHOW TABLES;") == []


@pytest.mark.parametrize("lake", ["rest", "sqlite"], indirect=True)
def test_alter_table_evolves_schema_partitioning_and_properties(lake):
    lake.create("(id INT NOT NULL, name STRING, gone STRING, r ROW<a FLOAT>, n DECIMAL(4, 1))")
    lake.run("""
        INSERT INTO t VALUES (1, 'one', 'x', ROW(CAST(1.5 AS FLOAT)), 1.5);
        ALTER TABLE t MODIFY (id BIGINT, n DECIMAL(20, 1), r ROW<a DOUBLE, b STRING>);
        ALTER TABLE t RENAME name TO label;
        ALTER TABLE t DROP gone;
        ALTER TABLE t ADD (gone STRING COMMENT 'another' FIRST, ts TIMESTAMP(6));
        ALTER TABLE t ADD PARTITION FIELD days(ts);
        ALTER TABLE t ADD PARTITION FIELD bucket(2, id);
        ALTER TABLE t DROP PARTITION FIELD days(ts);
        ALTER TABLE t SET ('write.parquet.compression-codec' = 'gzip', 'owner.team' = 'web');
        ALTER TABLE t RESET ('owner.team');
        INSERT INTO t (id, label, r, gone) VALUES (5000000000, 'two', ROW(2.5e0, 'b'), 'y');""")
    expected = [
        {"gone": None, "id": 1, "label": "one", "r": {"a": 1.5, "b": None}, "n": "1.5", "ts": None},
        {
            "gone": "y",
            "id": 5 * 10**9,
            "label": "two",
            "r": {"a": 2.5, "b": "b"},
            "n": None,
            "ts": None,
        },
    ]
    lake.check(expected)
    table = lake.table()
    assert [field.name for field in table.spec().fields] == ["id_bucket"]
    assert table.schema().fields[0].doc == "another"
    assert table.properties["write.parquet.compression-codec"] == "gzip"
    assert not {"owner.team", "uri", "warehouse"} & set(table.properties)
    assert lake.query("ALTER TABLE t RENAME TO u; SELECT COUNT(*) FROM u WHERE id = 1;") == [["1"]]


def test_a_hadoop_catalog_on_s3_loses_no_commit_of_writers_that_race(lake, other, s3):
    lake.catalog = other.catalog = {"catalog-type": "hadoop", "warehouse": s3}
    lake.create("(id INT)", {"write.metadata.previous-versions-max": "2"})
    with ThreadPoolExecutor() as pool:
        scripts = [
            "".join(f"INSERT INTO t VALUES ({i});" for i in range(first, 20, 2)) for first in (0, 1)
        ]
        list(pool.map(lambda each, sql: each.run(sql), (lake, other), scripts))
    found = lake.duckdb().execute("FROM iceberg_scan(?) ORDER BY id", [f"{s3}/{lake.database}/t"])
    assert found.fetchall() == [(i,) for i in range(20)]


def test_a_hadoop_catalog_refuses_a_store_that_ignores_conditions(lake, seaweedfs, s3):
    store = CatalogProxy(seaweedfs.endpoint)
    store.handle = lambda request: (
        Reply(200) if "If-None-Match" in request.headers else store.forward(request)
    )
    lake.catalog = {"catalog-type": "hadoop", "warehouse": s3, "s3.endpoint": store.uri}
    try:
        assert "ignores conditional writes" in lake.failure("CREATE TABLE t (id INT);")
    finally:
        store.stop()


def test_requests_are_signed_as_the_aws_sdk_would_sign_them(lake, proxy, java):
    keys = {"id": "glue-key", "secret": "glue-secret", "token": "glue-token"}
    lake.catalog |= {
        "rest.auth.type": "sigv4",
        "rest.signing-name": "glue",
        "rest.signing-region": "eu-west-1",
        "rest.access-key-id": keys["id"],
        "rest.secret-access-key": keys["secret"],
        "rest.session-token": keys["token"],
    }
    lake.run(
        "CREATE TABLE `é:t` (id INT); INSERT INTO `é:t` VALUES (1); SHOW TABLES; DROP TABLE `é:t`;"
    )
    assert {request.method for request in proxy.requests} == {"GET", "POST", "DELETE"}
    for request in proxy.requests:
        signed = re.search("SignedHeaders=(.*?),", request.headers["Authorization"])[1].split(";")
        assert request.headers["Authorization"] == java.ask(
            "sign",
            keys | {"service": "glue", "region": "eu-west-1"},
            method=request.method,
            url=proxy.uri + request.path,
            headers={name: request.headers[name] for name in signed},
            body=request.body.decode(),
        ), request.path


def test_lists_come_in_pages(lake, proxy):
    lake.catalog["rest-page-size"] = "2"
    tables = "".join(f"CREATE TABLE t{i} (id INT);" for i in range(5))
    assert lake.query(tables + "SHOW TABLES;") == [[f"t{i}"] for i in range(5)]
    assert any("/tables?pageSize=2&pageToken=4" in request.path for request in proxy.requests)


def test_a_declared_table_is_made_when_first_written_and_follows_its_own_properties(lake):
    place = {
        "connector": "iceberg",
        "catalog-name": "x",
        "catalog-database": lake.database,
        "catalog-table": "t",
    }
    declare = f"""CREATE TABLE declared (id INT, note STRING, PRIMARY KEY (id) NOT ENFORCED)
                  WITH ({options(place | lake.catalog)}%s);"""
    lake.project.run(
        declare % ", 'write.upsert.enabled' = 'true'" + "INSERT INTO declared VALUES (1, 'a');"
    )
    lake.project.run(declare % "" + "INSERT INTO declared VALUES (1, 'b');")
    lake.check([{"id": 1, "note": "b"}])


def test_a_bearer_token_reaches_the_catalog_and_no_plan_checkpoint_or_output(lake, proxy):
    secrets = {
        "token": "t0ken-s3cret",
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
    }
    lake.catalog |= secrets
    commits_left = [0]

    def guard(request):
        if request.headers["Authorization"] != "Bearer t0ken-s3cret":
            return Reply(401)
        return Reply(403) if request.is_commit and not commits_left[0] else proxy.forward(request)

    proxy.handle = guard
    lake.create("(id INT)")
    script = """SHOW CREATE TABLE t; SHOW CREATE CATALOG lake; DESCRIBE CATALOG EXTENDED lake;
                COMPILE AND EXECUTE PLAN 'plan.json' FOR INSERT INTO t VALUES (1);"""
    failed = lake.run(script, status=1)
    kept = [path for path in lake.folder.rglob("*") if path.is_file() and path.name != "job.sql"]
    assert len(kept) > 2
    everything = (
        b"".join(path.read_bytes() for path in kept) + (failed.stdout + failed.stderr).encode()
    )
    assert not [value for value in secrets.values() if value.encode() in everything]
    commits_left[0] = 1
    assert "Resuming" in lake.project.run().stderr
    lake.check([{"id": 1}])

    lake.catalog["token"] = "wr0ng-s3cret"
    error = lake.failure("")
    assert "status 401" in error and "wr0ng" not in error


def test_oauth_tokens_are_renewed_before_they_expire(lake, proxy):
    lake.catalog |= {"credential": "me:p&ss word", "scope": "ALL"}
    expiries, refused = {}, []

    def guard(request):
        if request.path == "/v1/oauth/tokens":
            form = {key: value for key, (value,) in parse_qs(request.body.decode()).items()}
            assert form == {
                "grant_type": "client_credentials",
                "client_id": "me",
                "client_secret": "p&ss word",
                "scope": "ALL",
            }
            token = f"token-{len(proxy.requests)}-{time.monotonic_ns()}"
            expiries[f"Bearer {token}"] = time.monotonic() + 3
            return Reply.of(200, {"access_token": token, "token_type": "bearer", "expires_in": 2})
        if time.monotonic() > expiries[request.headers["Authorization"]]:
            refused.append(request)
            return Reply(401)
        return proxy.forward(request)

    proxy.handle = guard
    lake.create("(id BIGINT)")
    lake.run(
        SLOW_NUMBERS + "INSERT INTO t SELECT * FROM numbers;",
        "-Dexecution.checkpointing.interval=200ms",
    )
    assert not refused
    assert len({each.headers["Authorization"] for each in proxy.requests if each.is_commit}) > 1
    lake.check([{"id": i} for i in range(1, 401)])


def test_vended_credentials_are_used_and_renewed_before_they_expire(
    lake, proxy, seaweedfs, monkeypatch
):
    lake.create("(id BIGINT)")
    keys = {}
    store = CatalogProxy(seaweedfs.endpoint)

    def vend(request):
        reply = proxy.forward(request)
        if request.method != "GET" or not request.path.endswith("/tables/t"):
            return reply
        assert "vended-credentials" in request.headers["X-Iceberg-Access-Delegation"]
        second = int(time.time())
        key = SPARE_KEYS[second % len(SPARE_KEYS)]
        keys[key] = second + 3
        config = {
            "s3.access-key-id": key,
            "s3.secret-access-key": SECRET_KEY,
            "s3.session-token-expires-at-ms": str(keys[key] * 1000),
        }
        vended = [
            {"prefix": "s3://", "config": dict.fromkeys(config, "wrong")},
            {"prefix": "s3://files/rest", "config": config},
            {"prefix": "s3://other", "config": dict.fromkeys(config, "wrong")},
        ]
        told = {"config": {"s3.endpoint": store.uri}, "storage-credentials": vended}
        return Reply.of(200, json.loads(reply.body) | told)

    def check_expiry(request):
        key = re.search("Credential=(.*?)/", request.headers["Authorization"])[1]
        return store.forward(request) if time.time() < keys[key] else Reply(403)

    proxy.handle, store.handle = vend, check_expiry
    with monkeypatch.context() as changed:
        changed.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
        changed.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        lake.run(
            SLOW_NUMBERS + "INSERT INTO t SELECT * FROM numbers;",
            "-Dexecution.checkpointing.interval=200ms",
        )
    proxy.handle = proxy.forward
    store.stop()
    lake.check([{"id": i} for i in range(1, 401)])
