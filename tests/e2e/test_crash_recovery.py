"""A job that is killed again and again still writes every row exactly once."""

import json
import random
import re
import signal
import time
from collections import Counter
from datetime import datetime, timedelta

KILLS = 20
ROWS = 600_000
FILES = 3
START = datetime(2026, 3, 1, 23, 50)

# The test sets the job's pace by how fast it reads what `seen` prints.
SCRIPT = """
    CREATE TABLE lake.db.events (id BIGINT, kind STRING, ts TIMESTAMP(3)) PARTITIONED BY (days(ts));
    CREATE TABLE lake.db.counts (minute_start TIMESTAMP(3), kind STRING, n BIGINT);
    CREATE TABLE seen (id BIGINT) WITH ('connector' = 'print');
    CREATE TABLE source (
      id BIGINT, kind STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
    ) WITH ('connector' = 'filesystem', 'path' = 'input', 'format' = 'json');
    SET 'execution.checkpointing.interval' = '30 ms';
    SET 'pipeline.auto-watermark-interval' = '10 ms';
    SET 'execution.batch-rows' = '100';
    EXECUTE STATEMENT SET BEGIN
      INSERT INTO seen SELECT id FROM source;
      INSERT INTO lake.db.events SELECT * FROM source;
      INSERT INTO lake.db.counts SELECT window_start, kind, COUNT(*)
        FROM TUMBLE(TABLE source, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
        GROUP BY window_start, window_end, kind;
    END;
"""


def write_input(folder, chance):
    folder.mkdir()
    lines = [[] for _ in range(FILES)]
    counts = Counter()
    for number in range(ROWS):
        ts = START + timedelta(milliseconds=number * 20 - chance.randrange(5000))
        kind = f"k{chance.randrange(7)}"
        counts[ts.replace(second=0, microsecond=0), kind] += 1
        row = {"id": number, "kind": kind, "ts": ts.isoformat(" ", "milliseconds")}
        lines[number % FILES].append(json.dumps(row) + "\n")
    for index, part in enumerate(lines):
        (folder / f"{index}.json").write_text("".join(part))
    return counts


def read_slowly(process, printed):
    """Takes a few rows at a time, and more slowly the longer this process has run."""
    lines = [process.stdout.readline() for _ in range(50)]
    assert lines[-1], "the job ended too soon: " + process.stderr.read()
    printed.update(int(re.search(r"\[(\d+)]", line)[1]) for line in lines)
    time.sleep(0.002 * max(1, len(printed) / 3000))


def test_every_row_lands_once_despite_kills(project):
    chance = random.Random(1)
    expected_counts = write_input(project.folder / "input", chance)
    project.write(project.LAKE + SCRIPT)
    committed = set()
    for _ in range(KILLS):
        process = project.start(f"-Dparallelism.default={chance.randint(1, 4)}")
        printed = set()
        read_slowly(process, printed)
        version = project.version("events")
        while project.version("events") == version:
            read_slowly(process, printed)
        deadline = time.monotonic() + chance.uniform(0, 0.1)
        while time.monotonic() < deadline:
            read_slowly(process, printed)
        process.kill()
        assert process.wait() == -signal.SIGKILL

        assert ("Resuming INSERT INTO" in process.stderr.read()) == bool(committed)
        assert not printed & committed, "the restart read rows again that were committed"
        ids = project.column("events", "id")
        assert len(ids) == len(set(ids)) > len(committed), "no commit landed since the last kill"
        committed = set(ids)
    assert project.column("counts", "n"), "no window closed while the job was being killed"

    last = project.run(None, "-Dparallelism.default=2")
    assert "late" not in last.stderr
    assert project.column("events", "id") == list(range(ROWS))
    rows = project.table("counts").scan().to_arrow().to_pylist()
    assert len(rows) == len(expected_counts)
    assert {(row["minute_start"], row["kind"]): row["n"] for row in rows} == expected_counts
    assert not (project.folder / ".moulin").exists()
