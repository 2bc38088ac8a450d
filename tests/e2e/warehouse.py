"""An Iceberg warehouse as Moulin, PyIceberg and DuckDB each see it."""

from __future__ import annotations

import importlib
import json
from pathlib import Path

import duckdb
from pyiceberg.catalog.sql import SqlCatalog


def query(project, sql: str, *flags: str) -> list[list[str | None]]:
    """The rows of the script's one insert-only result, as text and in order of that text."""
    lines = project.run(sql, "--output", "changelog", "--fresh", *flags).stdout.splitlines()
    return sorted((json.loads(line)[1:] for line in lines[1:]), key=str)


def stop(process) -> str:
    """Ends a job with a last checkpoint, and gives its log."""
    process.terminate()
    return process.communicate(timeout=60)[1]


def open_duckdb() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "iceberg"):
        package = Path(importlib.import_module(f"duckdb_extension_{name}").__path__[0])
        connection.load_extension(str(next(package.rglob("*.duckdb_extension"))))
    return connection


class Warehouse:
    def __init__(self, project) -> None:
        self.project = project
        self.folder = project.folder
        self.preamble = project.LAKE + "USE lake.db;"

    def query(self, sql: str, *flags: str) -> list[list[str | None]]:
        return query(self.project, self.preamble + sql, *flags)

    def failure(self, sql: str, status: int = 1) -> str:
        return self.project.run(self.preamble + sql, "--fresh", status=status).stderr

    def load(self, columns: str, rows: list[dict], clauses: str = "", *flags: str) -> None:
        """Has Moulin make the table `t`, and fill it from JSON."""
        (self.folder / "rows.json").write_text(
            "\n".join(json.dumps(row, default=str) for row in rows)
        )
        self.query(
            f"""CREATE TEMPORARY TABLE source ({columns})
                WITH ('connector' = 'filesystem', 'path' = 'rows.json', 'format' = 'json');
                CREATE TABLE IF NOT EXISTS t ({columns}) {clauses};
                INSERT INTO t SELECT * FROM source;""",
            *flags,
        )

    def catalog(self) -> SqlCatalog:
        root = self.folder / "lake"
        root.mkdir(exist_ok=True)
        catalog = SqlCatalog("lake", uri=f"sqlite:///{root}/catalog.db", warehouse=f"file://{root}")
        catalog.create_namespace_if_not_exists("db")
        return catalog

    def table(self):
        return self.catalog().load_table("db.t")

    def duckdb(self, columns: str, condition: str = "true") -> list[dict]:
        sql = f"SELECT {columns} FROM iceberg_scan(?) WHERE {condition} ORDER BY id"
        result = open_duckdb().execute(sql, [self.table().metadata_location])
        return result.arrow().read_all().to_pylist()
