#include "connectors/filesystem/partition_commit.h"

#include "base/error.h"
#include "base/text.h"

namespace moulin {
namespace {

const Option<std::string> kPolicy({
    .key = "sink.partition-commit.policy.kind",
    .description = "Write an empty file into a partition's folder when its trigger fires.",
    .choices = {"success-file"},
});
const Option<std::string> kSuccessFile({
    .key = "sink.partition-commit.success-file.name",
    .default_text = "_SUCCESS",
    .description = "The name of that file.",
});
const Option<std::string> kTrigger({
    .key = "sink.partition-commit.trigger",
    .default_text = "process-time",
    .description = "The delay runs on the clock from a partition's first file, or on the watermark "
                   "from the time that its values spell.",
    .choices = {"process-time", "partition-time"},
});
const Option<Duration> kDelay({
    .key = "sink.partition-commit.delay",
    .default_text = "0 s",
    .description = "How long the trigger waits, such as '1 h' for hourly partitions.",
    .minimum = 0,
});
const Option<std::string> kWatermarkZone({
    .key = "sink.partition-commit.watermark-time-zone",
    .default_text = "UTC",
    .description = "The zone of partition times, if the watermark is on a TIMESTAMP_LTZ.",
});
const Option<std::string> kExtractor({
    .key = "partition.time-extractor.kind",
    .default_text = "default",
    .description = "A partition's time comes from the next two options. There are no custom kinds.",
    .choices = {"default"},
});
const Option<std::string> kPattern({
    .key = "partition.time-extractor.timestamp-pattern",
    .description = "Spells a partition's time from its values, as in '$day $hour:00:00'. By "
                   "default it is the first value.",
});
const Option<std::string> kFormatter({
    .key = "partition.time-extractor.timestamp-formatter",
    .default_text = "yyyy-M-d[ H:m][:s]",
    .description = "The Java pattern that reads that text.",
});

// The column whose name `text` starts with: the longest, so that '$day' does not take '$day2'.
std::optional<size_t> FindLeadingColumn(const Schema& columns, std::string_view text) {
  std::optional<size_t> found;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!text.starts_with(columns[i].name)) continue;
    if (!found || columns[i].name.size() > columns[*found].name.size()) found = i;
  }
  return found;
}

}  // namespace

OptionSpecs PartitionCommit::Options() {
  return {&kPolicy,        &kSuccessFile, &kTrigger, &kDelay,
          &kWatermarkZone, &kExtractor,   &kPattern, &kFormatter};
}

std::optional<PartitionCommit> PartitionCommit::Make(const OptionMap& options,
                                                     PartitionPath partitions) {
  if (!kPolicy.IsSet(options)) return std::nullopt;
  return PartitionCommit(options, std::move(partitions));
}

PartitionCommit::PartitionCommit(const OptionMap& options, PartitionPath partitions)
    : partitions_(std::move(partitions)),
      success_file_(kSuccessFile.Get(options)),
      by_partition_time_(kTrigger.Get(options) == "partition-time"),
      delay_millis_(kDelay.Get(options).count()),
      format_text_(kFormatter.Get(options)),
      zone_(TimeZone::Get(kWatermarkZone.Get(options))) {
  if (success_file_.find_first_not_of('.') == std::string::npos ||
      success_file_.find('/') != std::string::npos) {
    throw UserError("Option '{}' must be a file's name, with no folder.", kSuccessFile.key);
  }
  if (!by_partition_time_) return;
  const Schema& columns = partitions_.columns();
  if (columns.empty()) {
    throw UserError("Option '{}' is 'partition-time', but the table has no partitions.",
                    kTrigger.key);
  }
  pattern_ = kPattern.Find(options).value_or("$" + columns[0].name);
  for (size_t i = 0; i < pattern_.size(); ++i) {
    if (pattern_[i] != '$' || FindLeadingColumn(columns, pattern_.substr(i + 1))) continue;
    throw UserError("Option '{}' has '{}', which names no partition column.", kPattern.key,
                    pattern_.substr(i));
  }
  try {
    format_.emplace(format_text_, TimePattern::Dialect::kStrict);
  } catch (const Error& error) {
    throw UserError("Option '{}': {}", kFormatter.key, error.message());
  }
}

bool PartitionCommit::IsDue(std::string_view path, int64_t first_row_millis, int64_t now_millis,
                            int64_t watermark) {
  if (!by_partition_time_) return now_millis - first_row_millis >= delay_millis_;
  const std::optional<int64_t> time = TimeOf(path);
  return time && watermark > static_cast<Int128>(*time) + delay_millis_;
}

std::optional<int64_t> PartitionCommit::TimeOf(std::string_view path) {
  const Schema& columns = partitions_.columns();
  const std::vector<std::optional<std::string>> values = partitions_.Texts(path);
  std::string text;
  for (std::string_view rest = pattern_; !rest.empty();) {
    const char first = rest.front();
    rest.remove_prefix(1);
    if (first != '$') {
      text += first;
      continue;
    }
    const size_t column = *FindLeadingColumn(columns, rest);
    if (!values[column]) return std::nullopt;
    text += *values[column];
    rest.remove_prefix(columns[column].name.size());
  }
  std::optional<TimePattern::Parsed> parsed = format_->Parse(text, /*current_year=*/2000);
  // A folder spells a timestamp with a 'T'.
  if (const size_t letter = text.find('T'); !parsed && letter != std::string::npos) {
    parsed = format_->Parse(std::string(text).replace(letter, 1, " "), /*current_year=*/2000);
  }
  if (!parsed) {
    throw UserError("The time of partition '{}' is {}, which is not like '{}'. Set '{}' or '{}'.",
                    path, Quote(text, '\''), format_text_, kPattern.key, kFormatter.key);
  }
  const int64_t seconds = parsed->local.seconds;
  return (seconds - (parsed->offset ? *parsed->offset : zone_.OffsetOfLocal(seconds))) * 1000;
}

}  // namespace moulin
