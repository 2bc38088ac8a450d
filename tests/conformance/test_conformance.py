"""Every case gives the result that was recorded from Flink, however the job is run."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from conformance import Suite, check

FILES = sorted(Path(__file__).with_name("cases").glob("*.test"))
WAYS = {
    "as_recorded": [],
    "parallel": ["-Dparallelism.default=4"],
    "row_by_row": ["-Dexecution.batch-rows=1"],
    "spilling": ["-Dexecution.batch-rows=2", "-Dmemory.limit=1kb"],
}
WITH_STATE = {"aggregate_functions", "aggregates", "changelog", "joins", "queries", "ranking"}
WITH_STATE |= {"time_joins", "windows"}
RUNS = [
    (path, way) for path in FILES for way in WAYS if way != "spilling" or path.stem in WITH_STATE
]


@pytest.mark.parametrize(("path", "way"), RUNS, ids=lambda it: getattr(it, "stem", it))
def test_cases_agree_with_flink(path, way):
    suite = Suite.load(path)
    engine = [os.environ["MOULIN"], *WAYS[way]]
    runs = [(case, mode) for case in suite.cases for mode in case.modes]
    assert runs and all(case.expected is not None for case in suite.cases)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda run: check(engine, suite, *run), runs)
    problems = [
        f"{case.name} ({mode}): {it}" for (case, mode), it in zip(runs, found, strict=True) if it
    ]
    assert not problems, "\n".join(problems)
