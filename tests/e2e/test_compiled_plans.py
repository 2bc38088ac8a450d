"""Compiled plans as files that people keep."""

import os
import subprocess

import pytest

TABLES = """
    CREATE TABLE numbers (id BIGINT) WITH ('connector' = 'datagen',
      'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '100');
    CREATE TABLE shown (n BIGINT) WITH ('connector' = 'print');
"""
COMPILE = "COMPILE PLAN 'plan.json' FOR INSERT INTO shown SELECT SUM(id) FROM numbers;"


def run_plan(project, *flags, status=0):
    command = [os.environ["MOULIN"], "run", "plan.json", *flags]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("mode", ["streaming", "batch"])
def test_a_plan_runs_alone_and_is_the_same_on_any_number_of_cores(project, mode):
    project.run(TABLES + COMPILE, f"-Dexecution.runtime-mode={mode}")
    plan = project.folder / "plan.json"
    first = plan.read_bytes()
    plan.unlink()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        project.run(None, f"-Dexecution.runtime-mode={mode}")
    finally:
        os.sched_setaffinity(0, cores)
    assert plan.read_bytes() == first
    assert run_plan(project).stdout.splitlines()[-1].endswith("[5050]")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"aggregate_1"', '"aggregate_7"', "'aggregate_7', which only a newer Moulin"),
        ('"moulin-plan": 1', '"moulin-plan": 9', "version 9, from a newer Moulin"),
        ('"100"', '"101"', "edited or damaged"),
    ],
)
def test_a_plan_that_this_release_did_not_write_is_refused(project, old, new, message):
    project.run(TABLES + COMPILE)
    plan = project.folder / "plan.json"
    plan.write_text(plan.read_text().replace(old, new))
    assert message in run_plan(project, status=1).stderr


def test_a_secret_is_left_out_of_a_plan_and_given_again(project):
    secret = "https://ann:hunter2@example.invalid"
    tables = TABLES.replace("'print'", f"'print', 'print-identifier' = '{secret}'")
    project.run(tables + COMPILE)
    assert "hunter2" not in (project.folder / "plan.json").read_text()
    assert "'secrets.shown.print-identifier'" in run_plan(project, status=1).stderr
    assert run_plan(project, "-Dsecrets.shown.print-identifier=given").stdout.startswith("given")
    assert secret in project.run(tables + "EXECUTE PLAN 'plan.json'").stdout
    assert secret in project.run(tables + "INSERT INTO shown VALUES (1)").stdout
