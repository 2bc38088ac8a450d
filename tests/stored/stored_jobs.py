"""Plans and savepoints that an earlier build wrote, which every later one must still run.

`python tests/stored/stored_jobs.py FOLDER` records them from FOLDER/job.sql. That is done once, for
a new folder: what is recorded never changes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

PATIENCE_S = 60
HALF = 300


def add_input(folder, half):
    """Events in order of time, and changes to a table with repeats."""
    events, changes = [], []
    for id in range(half * HALF, (half + 1) * HALF):
        when = f"2026-01-01 00:{id // 60:02}:{id % 60:02}"
        row = {"id": id, "k": id * id % 7, "v": id * 31 % 10, "ts": when, "tags": [id % 2, id % 3]}
        events.append(row)
        changes += [{"op": "c", "after": {"k": id % 40, "v": id}}] * 2
    if half == 1:  # closes all the windows before it
        events.append({"id": -1, "k": 0, "v": 0, "ts": "2027-01-01 00:00:00", "tags": []})
    for name, records in (("events", events), ("changes", changes)):
        (folder / name).mkdir(exist_ok=True)
        hidden = folder / name / ".part"
        hidden.write_text("".join(json.dumps(record) + "\n" for record in records))
        hidden.rename(folder / name / f"{half}.json")


def prepare(fixture, folder):
    """Makes the tables that the job expects to find."""
    if (fixture / "prepare.sql").exists():
        subprocess.run(
            [os.environ["MOULIN"], "run", fixture / "prepare.sql"], cwd=folder, check=True
        )


def final_table(lines):
    """The rows that printed changes leave. The sink `keyed` takes upserts by its first column."""
    table, keyed = Counter(), {}
    for line in lines:
        head, row = line.strip().split("[", 1)
        name, kind = head.split(">")[0].split(":")[0], head[-2]
        if name == "keyed":
            keyed[row.split(",")[0]] = f"{name} [{row}" if kind == "+" else None
        else:
            table[f"{name} [{row}"] += 1 if kind == "+" else -1
    assert min(table.values(), default=0) >= 0, "a row was retracted that is not there"
    return sorted([*table.elements(), *filter(None, keyed.values())])


def run(folder, *flags, until):
    """Runs plan.json to its end or until `until(lines)` holds, and gives the printed lines."""
    command = [os.environ["MOULIN"], "run", "plan.json", "--fresh", *flags]
    lines = []
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        reader = threading.Thread(target=lambda: [lines.append(line) for line in process.stdout])
        reader.start()
        deadline = time.monotonic() + PATIENCE_S
        while process.poll() is None and not until(lines[:]) and time.monotonic() < deadline:
            time.sleep(0.05)
        process.terminate()
        reader.join()
    assert process.returncode == 0
    return lines


def record(fixture):
    def for_a_while():
        end = time.monotonic() + 3
        return lambda lines: time.monotonic() > end

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(fixture, folder)
        add_input(folder, 0)
        subprocess.run([os.environ["MOULIN"], "run", fixture / "job.sql"], cwd=folder, check=True)
        shutil.copy(folder / "plan.json", fixture)
        if json.loads((folder / "plan.json").read_text())["plan"]["streaming"]:
            flags = ["-Dparallelism.default=2", "-Dexecution.checkpointing.savepoint-dir=saved"]
            before = run(folder, *flags, "-Dmemory.limit=1m", until=for_a_while())
            (fixture / "printed-before.txt").write_text("".join(before))
            shutil.copytree(next((folder / "saved").iterdir()), fixture / "savepoint")
        add_input(folder, 1)
        whole = final_table(run(folder, until=for_a_while()))
        (fixture / "expected.txt").write_text("".join(f"{row}\n" for row in whole))


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
