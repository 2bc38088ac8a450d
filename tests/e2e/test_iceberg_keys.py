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


def test_a_key_that_has_expired_replaces_its_row(project):
    project.run(f"""{project.LAKE}{TABLE}
        SET 'table.exec.state.ttl' = '10 ms';
        SET 'execution.checkpointing.interval' = '50 ms';
        CREATE TABLE ones (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '4',
          'number-of-rows' = '4', 'fields.id.min' = '1', 'fields.id.max' = '1');
        INSERT INTO lake.db.t SELECT id, COUNT(*) FROM ones GROUP BY id""")
    assert [id for id, count in rows(project)] == ["1"]


def test_a_declaration_with_another_key_is_refused(project):
    script = f"""{project.LAKE}{SEED}
        CREATE TABLE declared (id INT, v BIGINT PRIMARY KEY NOT ENFORCED) WITH (
          'connector' = 'iceberg', 'catalog-name' = 'lake', 'warehouse' = 'lake',
          'catalog-database' = 'db', 'catalog-table' = 't', 'upsert-enabled' = 'true');
        INSERT INTO declared VALUES (3, 1)"""
    assert "PRIMARY KEY is not the one" in project.run(script, status=1).stderr
    assert len(project.column("t", "id")) == 2
