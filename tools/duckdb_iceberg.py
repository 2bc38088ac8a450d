"""DuckDB with its Iceberg reader, loaded from the installed packages and not downloaded."""

import importlib
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "iceberg"):
        package = Path(importlib.import_module(f"duckdb_extension_{name}").__path__[0])
        connection.load_extension(str(next(package.rglob("*.duckdb_extension"))))
    return connection
