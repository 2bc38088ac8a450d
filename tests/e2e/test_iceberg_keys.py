"""A table keeps one row for each key, whatever the job that writes it has seen."""

import json

import pytest

from warehouse import query

TABLE = "CREATE TABLE IF NOT EXISTS lake.db.t (id INT PRIMARY KEY NOT ENFORCED, v BIGINT);"
SEED = TABLE + "INSERT INTO lake.db.t VALUES (1, 1), (2, 1);"


def rows(project):
    return sorted(query(project, project.LAKE + "SELECT * FROM lake.db.t"))


@pytest.mark.parametrize("upsert", ["true", "false"])
def test_changes_apply_to_rows_that_another_job_wrote(project, upsert):
    changes = [
        {"op": "u", "before": {"id": 1, "v": 1}, "after": {"id": 1, "v": 2}},
        {"op": "d", "before": {"id": 2, "v": 1}},
    ]
    (project.folder / "in.json").write_text("\n".join(map(json.dumps, changes)))
    project.run(f"""{project.LAKE}{SEED}
        CREATE TABLE changes (id INT, v BIGINT)
        WITH ('connector' = 'filesystem', 'path' = 'in.json', 'format' = 'debezium-json');
        INSERT INTO lake.db.t /*+ OPTIONS('upsert-enabled' = '{upsert}') */
        SELECT * FROM changes""")
    assert rows(project) == [["1", "2"]]


@pytest.mark.parametrize("is_hinted", [False, True])
def test_a_key_that_has_expired_replaces_its_row(project, is_hinted):
    project.run(f"""{project.LAKE}{TABLE}
        SET 'table.exec.state.ttl' = '{0 if is_hinted else 10} ms';
        SET 'execution.checkpointing.interval' = '50 ms';
        CREATE TABLE ones (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '4',
          'number-of-rows' = '4', 'fields.id.min' = '1', 'fields.id.max' = '1');
        INSERT INTO lake.db.t SELECT {"/*+ STATE_TTL('ones' = '10 ms') */" * is_hinted} id, COUNT(*)
        FROM ones GROUP BY id""")
    assert [id for id, count in rows(project)] == ["1"]


def test_an_updating_query_that_starts_afresh_replaces_the_rows_of_its_keys(project):
    project.run(f"""{project.LAKE}{SEED}
        INSERT INTO lake.db.t SELECT id, COUNT(*) + 6
        FROM (VALUES (1), (3)) AS given (id) GROUP BY id""")
    assert rows(project) == [["1", "7"], ["2", "1"], ["3", "7"]]


def test_a_row_is_replaced_though_its_partition_cannot_be_computed_again(project):
    project.run(f"""{project.LAKE}
        CREATE TABLE lake.db.t (id INT PRIMARY KEY NOT ENFORCED, v BIGINT, part STRING)
        PARTITIONED BY (part);
        SET 'execution.checkpointing.interval' = '50 ms';
        CREATE TABLE ones (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '4',
          'number-of-rows' = '4', 'fields.id.min' = '1', 'fields.id.max' = '1');
        INSERT INTO lake.db.t SELECT id, COUNT(*), UUID() FROM ones GROUP BY id""")
    assert [row[:2] for row in rows(project)] == [["1", "4"]]


def test_a_declaration_with_another_key_is_refused(project):
    script = f"""{project.LAKE}{SEED}
        CREATE TABLE declared (id INT, v BIGINT PRIMARY KEY NOT ENFORCED) WITH (
          'connector' = 'iceberg', 'catalog-name' = 'lake', 'warehouse' = 'lake',
          'catalog-database' = 'db', 'catalog-table' = 't', 'upsert-enabled' = 'true');
        INSERT INTO declared VALUES (3, 1)"""
    assert "PRIMARY KEY is not the one" in project.run(script, status=1).stderr
    assert len(project.column("t", "id")) == 2
