#include "api/simulated_jobs.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace moulin {

// Each gives four BIGINT columns.
std::span<const SimulatedJob> SimulatedJobs() {
  using enum SimulatedJob::Target;
  static const SimulatedJob jobs[] = {
      {"copy to Iceberg", kIceberg, "SELECT id, k, v, id + v FROM events"},
      {"copy to files", kFiles, "SELECT id, k, v, id + v FROM events WHERE v > 1"},
      {"hopping windows", kIceberg,
       R"(SELECT k, MINUTE(window_start), COUNT(*), SUM(v)
          FROM HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE)
          GROUP BY k, window_start, window_end)"},
      {"sessions", kFiles,
       R"(SELECT k, MIN(id), COUNT(*), SUM(v)
          FROM SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '20' SECOND)
          GROUP BY k, window_start, window_end)"},
      {"nested groups", kChangelog,
       R"(SELECT MOD(n, 3), COUNT(*), MAX(total), COUNT(DISTINCT total)
          FROM (SELECT COUNT(DISTINCT id) AS n, SUM(v) AS total FROM events GROUP BY k)
          GROUP BY MOD(n, 3))"},
      {"outer join", kChangelog,
       R"(SELECT a.id, a.k, b.id, b.v FROM events a
          FULL JOIN (SELECT * FROM events WHERE MOD(id, 97) = 0) b ON a.k = b.k AND a.v <> b.v)"},
      {"join of updates", kChangelog,
       R"(SELECT e.id, e.k, e.v, m.most FROM events e
          JOIN (SELECT k, MAX(v) AS most FROM events GROUP BY k) m ON e.k = m.k AND e.v = m.most)"},
      {"anti join", kChangelog,
       "SELECT id, k, v, 0 FROM events WHERE k NOT IN (SELECT k FROM events WHERE v = 9 AND k > "
       "0)"},
      {"interval join", kIceberg,
       R"(SELECT a.id, b.id, a.k, b.v FROM events a LEFT JOIN events b
          ON a.k = b.k AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '5' SECOND)"},
      {"top rows", kChangelog,
       R"(SELECT * FROM (SELECT id, k, v, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) AS n
          FROM events) WHERE n <= 3)"},
      {"sliding sums", kIceberg,
       R"(SELECT id, k, SUM(v) OVER w, COUNT(*) OVER w FROM events
          WINDOW w AS (PARTITION BY k ORDER BY ts ROWS BETWEEN 3 PRECEDING AND CURRENT ROW))"},
      {"running sums", kFiles,
       R"(SELECT id, k, SUM(v) OVER w, COUNT(DISTINCT v) OVER w FROM events
          WINDOW w AS (PARTITION BY k ORDER BY ts))"},
      {"sorted", kChangelog, "SELECT id, k, v, 0 FROM events ORDER BY v, id OFFSET 300 ROWS"},
  };
  return jobs;
}

// Half of the rows have one key. Each file is in order of time, so no row is ever late.
JobFolder::JobFolder(SimulatedJob job, uint64_t input_seed) : job_(std::move(job)) {
  Random random(input_seed);
  for (int file = 0; file < kFiles; ++file) {
    std::string text;
    for (int id = file; id < kFiles * kRowsInFile; id += kFiles) {
      const uint64_t key = random.Below(2) * random.Below(80);
      text += fmt::format("{},{},{},2026-01-01 00:{:02}:{:02}\n", id, key, random.Below(10),
                          id / 60, id % 60);
    }
    Storage::Local().WriteAll(folder_ / fmt::format("events/{}.csv", file), text);
  }
}

std::string JobFolder::Definitions() const {
  constexpr std::string_view kColumns = "(a BIGINT, b BIGINT, c BIGINT, d BIGINT)";
  switch (job_.target) {
    case SimulatedJob::Target::kIceberg:
      return fmt::format(R"(
          CREATE CATALOG lake WITH ('type' = 'iceberg', 'warehouse' = '{}');
          CREATE DATABASE IF NOT EXISTS lake.db;
          USE lake.db;
          CREATE TABLE IF NOT EXISTS target {};)",
                         folder_ / "lake", kColumns);
    case SimulatedJob::Target::kFiles:
      return fmt::format(
          "CREATE TABLE target {} WITH ('connector' = 'filesystem', 'path' = '{}', 'format' = "
          "'json');",
          kColumns, folder_ / "target");
    default:
      return fmt::format("CREATE TABLE target {} WITH ('connector' = 'collect');", kColumns);
  }
}

SimulatedOutcome JobFolder::Run(SimulatedRun run) {
  run.script = fmt::format(R"({}
      CREATE TEMPORARY TABLE events (id BIGINT, k BIGINT, v BIGINT, ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
      WITH ('connector' = 'filesystem', 'path' = '{}', 'format' = 'csv');
      INSERT INTO target {};)",
                           Definitions(), folder_ / "events", job_.query);
  return Simulate(run, folder_.path(), collected_);
}

std::vector<std::string> JobFolder::Rows() {
  if (job_.target == SimulatedJob::Target::kChangelog) return collected_.Rows();
  Collected read;
  const SimulatedRun run{Definitions() +
                             "CREATE TEMPORARY TABLE rows_read WITH ('connector' = 'collect') AS "
                             "SELECT * FROM target;",
                         {{"execution.runtime-mode", "batch"},
                          {"execution.batch-rows", "1000"},
                          {"pipeline.name", "reader"}}};
  EXPECT_EQ(Simulate(run, folder_.path(), read).error, std::nullopt);
  return read.Rows();
}

}  // namespace moulin
