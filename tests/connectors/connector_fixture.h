#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "base/log.h"
#include "connectors/builtin_connectors.h"
#include "support/errors.h"
#include "support/rows_as_text.h"
#include "support/temp_folder.h"

namespace moulin {

// Spares the tests thousands of waits for the disk.
class UnsyncedFile final : public OutputFile {
 public:
  explicit UnsyncedFile(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}
  void Append(std::string_view bytes) override { file_->Append(bytes); }
  void Close() override { file_.reset(); }

 private:
  std::unique_ptr<OutputFile> file_;
};

// Local storage that counts what is opened, and can be made to fail.
class WatchedStorage final : public Storage {
 public:
  std::unique_ptr<InputFile> Open(std::string_view path) override {
    Step();
    return Local().Open(path);
  }
  std::unique_ptr<OutputFile> Create(std::string_view path) override {
    Step();
    return std::make_unique<UnsyncedFile>(Local().Create(path));
  }
  std::optional<FileInfo> Stat(std::string_view path) override { return Local().Stat(path); }
  std::vector<FileInfo> List(std::string_view path) override { return Local().List(path); }
  void Rename(std::string_view from, std::string_view to) override {
    Step();
    Local().Rename(from, to);
  }
  void Remove(std::string_view path) override {
    Step();
    Local().Remove(path);
  }
  bool WriteIfAbsent(std::string_view path, std::string_view bytes) override {
    Step();
    return Local().WriteIfAbsent(path, bytes);
  }

  int steps = 0;
  int failing_step = -1;

 private:
  void Step() {
    if (steps++ == failing_step) throw RetryableError("The disk failed.");
  }
};

// Drives sources and sinks by hand, as the runtime would.
class ConnectorTest : public testing::Test {
 protected:
  ConnectorTest() {
    SetNoticeHandler([notices = notices_](std::string_view text) { notices->emplace_back(text); });
  }

  static TableUse Table(std::string_view columns, OptionMap options,
                        std::vector<PartitionField> partitioning = {}) {
    TableUse use{.name = {"lake", "db", "t"},
                 .table = {.partitioning = std::move(partitioning), .options = std::move(options)},
                 .streaming = false};
    for (const auto& [name, type] : SchemaOf(columns)) use.table.columns.push_back({name, type});
    return use;
  }

  // Rows whose `id` runs from `first`, and whose `k` is that modulo 3.
  static Batch Numbered(int first, int count) {
    BatchBuilder rows({Type::Int(), Type::Int()});
    for (int id = first; id < first + count; ++id) {
      rows.column(0).Append(id);
      rows.column(1).Append(id % 3);
      rows.EndRow();
    }
    return rows.Finish();
  }

  static Lines NumberedLines(int first, int count) {
    Lines lines;
    AppendLines(lines, SchemaOf(kNumbered), Numbered(first, count));
    return Sorted(lines);
  }

  static Lines Sorted(Lines lines) {
    std::ranges::sort(lines);
    return lines;
  }

  std::vector<std::string> Prepare(const Sink& sink, const Batch& rows) const {
    const auto writer = sink.CreateWriter(context_);
    writer->Write(rows);
    return writer->PrepareCommit();
  }

  void Insert(const TableUse& use, const Batch& rows, const WriteRequest& request = {}) const {
    const auto sink = registry_.MakeSink(use, request);
    const auto committer = sink->CreateCommitter(context_, std::nullopt);
    committer->Stage({1, Prepare(*sink, rows), kMaxTime, /*is_last=*/true});
    committer->Commit(1);
  }

  // Reads until `step_limit` calls have been made or the input ends. True at the end.
  static bool Pump(SplitEnumerator& splits, SourceReader& reader, const Schema& columns,
                   Lines& lines, int step_limit = INT32_MAX) {
    for (; step_limit > 0; --step_limit) {
      if (reader.WantsSplit()) {
        std::optional<Split> split = splits.Next(0);
        if (!split) return true;
        reader.AddSplit(std::move(*split));
      }
      AppendLines(lines, columns, reader.Read().batch);
    }
    return false;
  }

  Lines Select(const TableUse& use, const ExprList& filters = {}) const {
    const Schema columns = use.table.WrittenSchema();
    const auto source = registry_.MakeSource(use, {columns, filters});
    Lines lines;
    Pump(*source->CreateEnumerator(context_, std::nullopt), *source->CreateReader(context_),
         columns, lines);
    return Sorted(lines);
  }

  static Lines FilesUnder(const std::string& folder, std::string_view suffix = "") {
    Lines paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && entry.path().string().ends_with(suffix))
        paths.push_back(entry.path());
    }
    return Sorted(paths);
  }

  static constexpr std::string_view kNumbered = "id INT, k INT";

  TempFolder folder_;
  std::shared_ptr<Lines> notices_ = std::make_shared<Lines>();
  ManualClock clock_{1'800'000'000'000};
  WatchedStorage storage_;
  MemoryBudget memory_{16 << 20};
  Random seeds_{1};
  Environment environment_{clock_, storage_, memory_, [this] { return Random(seeds_.Next()); }};
  SubtaskContext context_{environment_};
  ConnectorRegistry registry_ = BuiltinConnectors();
};

}  // namespace moulin
