// Every streaming conformance case still gives Flink's result when its process dies part of the way
// through, twice, and resumes at other parallelisms. One run in eight has its state on disk.

#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/simulated_run.h"
#include "base/bytes.h"
#include "base/text.h"
#include "sql/parser.h"
#include "support/temp_folder.h"

namespace moulin {
namespace {

using nlohmann::json;

const std::string kCases = MOULIN_SOURCE_DIR "/tests/conformance/cases";

struct Case {
  std::vector<std::string_view> words;  // its name, then its flags
  std::string script;
  std::vector<std::string> expected;

  bool Has(std::string_view flag) const { return std::ranges::count(words, flag) > 0; }
};

struct Suite {
  std::map<std::string, std::string> files;
  std::vector<Case> cases;
};

Suite ParseSuite(std::string_view text) {
  Suite suite;
  std::string setup;
  for (size_t at = text.find("\n== "); at != std::string_view::npos;) {
    const size_t title_end = text.find('\n', at + 1);
    std::vector<std::string_view> words = SplitText(text.substr(at + 4, title_end - at - 4), ' ');
    at = text.find("\n== ", title_end);
    std::string_view body = text.substr(title_end, at - title_end);
    while (body.starts_with('\n')) body.remove_prefix(1);
    while (body.ends_with('\n')) body.remove_suffix(1);
    if (words[0] == "file")
      suite.files[std::string(words[1])] = body.empty() ? "" : std::string(body) + "\n";
    if (words[0] == "setup") setup = body;
    if (words[0] == "case")
      suite.cases.push_back(
          {{words.begin() + 1, words.end()}, fmt::format("{}\n{}\n", setup, body)});
    for (const std::string_view line :
         words[0] == "expect" ? SplitText(body, '\n') : std::vector<std::string_view>{}) {
      if (line.starts_with('[')) suite.cases.back().expected.push_back(json::parse(line).dump());
    }
  }
  return suite;
}

std::vector<std::string> Comparable(std::vector<std::string> rows, bool approximate) {
  for (std::string& row : rows) {
    json values = json::parse(row);
    for (json& value : values) {
      const std::string text = value.is_string() ? value.get<std::string>() : "";
      char* end = nullptr;
      const double number = std::strtod(text.c_str(), &end);
      if (approximate && *end == '\0' && text.find('.') != std::string::npos)
        value = fmt::format("{:.9g}", number);
    }
    row = values.dump();
  }
  std::ranges::sort(rows);
  return rows;
}

// The case's script in a new folder, with its last query going to a transactional table.
std::string LayOut(const Suite& suite, const Case& test, const TempFolder& folder) {
  for (const auto& [name, content] : suite.files) {
    if (test.script.find("${DIR}/" + name.substr(0, name.find('/'))) != std::string::npos)
      Storage::Local().WriteAll(folder / name, content);
  }
  std::string script = test.script;
  for (size_t at = 0; (at = script.find("${DIR}")) != std::string::npos;)
    script.replace(at, 6, folder.path());
  return script.insert(sql::ParseScript(script).back().span.begin,
                       "CREATE TEMPORARY TABLE collected WITH ('connector' = 'collect') AS ");
}

// Returns whether a run resumed with input still to read.
bool CheckCase(const Suite& suite, const Case& test) {
  SCOPED_TRACE(test.words[0]);
  Random random(HashBytes(test.words[0]));
  const auto run_in = [&](const TempFolder& folder, const std::string& script,
                          std::optional<int64_t> crash_step, uint64_t parallelism,
                          Collected& collected) {
    const OptionMap settings = {{"parallelism.default", std::to_string(parallelism)},
                                {"memory.limit", random.Below(8) == 0 ? "16 kb" : "1 gb"}};
    return Simulate({script, settings, random.Next(), crash_step}, folder.path(), collected);
  };
  const uint64_t parallelism = 1 + random.Below(3);
  const TempFolder first_folder;
  Collected undisturbed;
  const SimulatedOutcome whole = run_in(first_folder, LayOut(suite, test, first_folder),
                                        std::nullopt, parallelism, undisturbed);
  EXPECT_EQ(whole.error, std::nullopt);
  EXPECT_EQ(Comparable(undisturbed.Rows(), test.Has("approx")),
            Comparable(test.expected, test.Has("approx")));

  const TempFolder folder;
  const std::string script = LayOut(suite, test, folder);
  Collected collected;
  bool resumed_midway = false;
  for (int attempt = 0;; ++attempt) {
    const auto crash_step =
        static_cast<int64_t>(1 + whole.steps / 4 + random.Below(whole.steps / 2 + 1));
    const SimulatedOutcome outcome =
        run_in(folder, script, attempt < 2 ? std::optional(crash_step) : std::nullopt,
               (parallelism - 1 + attempt) % 4 + 1, collected);
    resumed_midway |= outcome.resumed && outcome.rows_read > 0;
    if (!outcome.error) break;
    if (attempt < 2 && outcome.error->find(kSimulatedFault) != std::string::npos) continue;
    ADD_FAILURE() << *outcome.error;
    break;
  }
  EXPECT_EQ(Comparable(collected.Rows(), test.Has("approx")),
            Comparable(test.expected, test.Has("approx")));
  return resumed_midway;
}

TEST(ConformanceRecovery, EveryStreamingQuerySurvivesCrashes) {
  int checked = 0;
  int resumed_midway = 0;
  for (const FileInfo& file : Storage::Local().List(kCases)) {
    const std::string text = "\n" + Storage::Local().ReadAll(file.path);
    const Suite suite = ParseSuite(text);
    for (const Case& test : suite.cases) {
      if (test.Has("error") || (test.Has("batch") && !test.Has("streaming"))) continue;
      if (!std::holds_alternative<sql::QueryPtr>(sql::ParseScript(test.script).back().node))
        continue;
      ++checked;
      resumed_midway += CheckCase(suite, test) ? 1 : 0;
    }
  }
  fmt::print("{} cases, of which {} resumed in mid-stream\n", checked, resumed_midway);
  EXPECT_GT(resumed_midway, checked / 2);
}

}  // namespace
}  // namespace moulin
