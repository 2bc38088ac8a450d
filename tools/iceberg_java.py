"""Iceberg's Java library, in one JVM: the reference reader, another writer, and a REST catalog."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

from services import java_environment, maven_jars

SOURCES = Path(__file__).with_name("iceberg_reference")


class JavaError(Exception):
    pass


def jars() -> Path:
    return maven_jars("iceberg", SOURCES / "pom.xml")


class IcebergJava:
    """`environment` is added to the JVM's, and its classes and log go to `folder`."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
        classes = f"{folder}:{jars()}/*"
        compiler = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classes, "-d"]
        subprocess.run(
            [*compiler, folder, *SOURCES.glob("*.java")], check=True, env=java_environment()
        )
        with open(folder / "log", "w") as log:
            self._jvm = subprocess.Popen(
                ["java", *flags, "-cp", classes, "IcebergReference"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
                env={**java_environment(), **environment},
            )
        self._log = folder / "log"

    def ask(self, action: str, catalog: dict[str, str], **details: object) -> Any:
        assert self._jvm.stdin and self._jvm.stdout
        request = {"action": action, "catalog": catalog, **details}
        print(json.dumps(request), file=self._jvm.stdin, flush=True)
        reply = json.loads(self._jvm.stdout.readline() or "null")
        if reply is None or "error" in reply:
            raise JavaError(reply["error"] if reply else self._log.read_text())
        return reply["result"]

    def stop(self) -> None:
        self._jvm.kill()
        self._jvm.communicate()
