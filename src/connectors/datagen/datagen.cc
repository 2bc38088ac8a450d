// Rows are numbered from 0, and dealt out in lanes: lane k of n makes rows k, k + n, k + 2n and so
// on. A lane is a split, so the lanes of the first run go on at any later parallelism.

#include "connectors/datagen/datagen.h"

#include <algorithm>
#include <deque>

#include "base/bytes.h"
#include "base/error.h"
#include "connectors/datagen/field_generator.h"
#include "runtime/executor.h"

namespace moulin {
namespace {

const Option<int64_t> kRowsPerSecond({.key = "rows-per-second",
                                      .default_text = "10000",
                                      .description = "The rate of the whole table.",
                                      .minimum = 1});
const Option<int64_t> kNumberOfRows(
    {.key = "number-of-rows",
     .description = "Where the table ends. Without it, or a sequence, it never does.",
     .minimum = 0});

constexpr int kVersion = 1;

struct Lane {
  int64_t next_row;
  int64_t lanes;

  Split ToSplit() const {
    return {std::to_string(next_row % lanes),
            ByteWriter().Int(kVersion).Int(next_row).Int(lanes).Finish()};
  }
  static Lane From(std::string_view state) {
    ByteReader in(state);
    if (in.Int() > kVersion)
      throw UserError("The checkpoint of a datagen table is from a newer Moulin.");
    return {in.Int(), in.Int()};
  }
};

struct Recipe {
  std::vector<Type> types;
  std::vector<FieldGenerator> fields;
  std::optional<int64_t> rows;
  int64_t rows_per_second;
  // A stream's lanes must all run at once, so they are shared out evenly. A batch's readers take
  // one at a time.
  bool streaming;
};

class LaneEnumerator final : public SplitEnumerator {
 public:
  LaneEnumerator(int parallelism, bool streaming, const std::optional<std::string>& state)
      : parallelism_(parallelism), streaming_(streaming) {
    // A lane that waited for a core would lower the rate.
    const int lanes = streaming ? parallelism : std::min(parallelism, AvailableCores());
    for (int lane = 0; !state && lane < lanes; ++lane) waiting_.push_back({lane, lanes});
    for (ByteReader in(state ? std::string_view(*state) : ""); !in.AtEnd();)
      waiting_.push_back(Lane::From(in.Bytes()));
  }

  std::optional<Split> Next(int reader) override {
    const auto lane = std::ranges::find_if(waiting_, [&](const Lane& each) {
      return !streaming_ || each.next_row % each.lanes % parallelism_ == reader;
    });
    if (lane == waiting_.end()) return std::nullopt;
    const Split split = lane->ToSplit();
    waiting_.erase(lane);
    return split;
  }

  void AddBack(Split split) override { waiting_.push_back(Lane::From(split.state)); }
  bool Exhausted() const override { return waiting_.empty(); }
  int64_t WatermarkHold() const override { return waiting_.empty() ? kMaxTime : kMinTime; }

  std::string Snapshot() const override {
    ByteWriter out;
    for (const Lane& lane : waiting_) out.Bytes(lane.ToSplit().state);
    return out.Finish();
  }

 private:
  int parallelism_;
  bool streaming_;
  std::vector<Lane> waiting_;
};

class LaneReader final : public SourceReader {
 public:
  LaneReader(std::shared_ptr<const Recipe> recipe, const SubtaskContext& context)
      : recipe_(std::move(recipe)), context_(context), random_(context.environment.make_random()) {}

  bool WantsSplit() const override { return recipe_->streaming || lanes_.empty(); }
  void AddSplit(Split split) override {
    lanes_.push_back(
        {Lane::From(split.state), static_cast<double>(context_.environment.clock.NowMillis())});
  }

  ReadResult Read() override {
    const int64_t now = context_.environment.clock.NowMillis();
    const auto paced = std::ranges::min_element(lanes_, {}, &PacedLane::due_millis);
    Lane& lane = paced->lane;
    const int64_t end = recipe_->rows.value_or(INT64_MAX);
    const int64_t left = lane.next_row >= end ? 0 : (end - lane.next_row - 1) / lane.lanes + 1;
    if (left > 0 && paced->due_millis > static_cast<double>(now))
      return {.retry_at_millis = static_cast<int64_t>(paced->due_millis) + 1};

    // Each read makes a tick's rows ahead of time. A reader that was held up catches up a second at
    // most.
    constexpr double kTickMillis = 20;
    const double millis_per_row =
        1000.0 * static_cast<double>(lane.lanes) / static_cast<double>(recipe_->rows_per_second);
    paced->due_millis = std::max(paced->due_millis, static_cast<double>(now - 1000));
    const double allowed =
        (static_cast<double>(now) + kTickMillis - paced->due_millis) / millis_per_row;
    const int rows = static_cast<int>(std::min<int64_t>(
        left, static_cast<int64_t>(std::clamp<double>(allowed, 1, context_.batch_rows))));
    ReadResult result{lane.ToSplit().id, Generate(lane, rows, now), rows == left};
    paced->due_millis += rows * millis_per_row;
    if (result.split_finished) {
      lanes_.erase(paced);
    } else {
      lane.next_row += rows * lane.lanes;
    }
    return result;
  }

  std::vector<Split> Snapshot() const override {
    std::vector<Split> splits;
    for (const PacedLane& paced : lanes_) splits.push_back(paced.lane.ToSplit());
    return splits;
  }

 private:
  struct PacedLane {
    Lane lane;
    double due_millis;  // of its next row
  };

  Batch Generate(const Lane& lane, int rows, int64_t now_millis) {
    Batch batch{.rows = rows};
    for (size_t field = 0; field < recipe_->fields.size(); ++field) {
      ColumnBuilder column(recipe_->types[field]);
      for (int row = 0; row < rows; ++row)
        recipe_->fields[field].append({lane.next_row + row * lane.lanes, now_millis, random_},
                                      column);
      batch.columns.push_back(column.Finish());
    }
    return batch;
  }

  std::shared_ptr<const Recipe> recipe_;
  SubtaskContext context_;
  Random random_;
  std::vector<PacedLane> lanes_;
};

class DatagenSource final : public Source {
 public:
  explicit DatagenSource(Recipe recipe)
      : recipe_(std::make_shared<const Recipe>(std::move(recipe))) {}

  bool bounded() const override { return recipe_->rows.has_value(); }
  std::optional<int64_t> EstimateBytes(const Environment& /*environment*/) const override {
    constexpr int64_t kRowBytes = 32;
    return std::min(recipe_->rows.value_or(INT64_MAX), INT64_MAX / kRowBytes) * kRowBytes;
  }
  std::unique_ptr<SplitEnumerator> CreateEnumerator(
      const SubtaskContext& context, const std::optional<std::string>& state) const override {
    return std::make_unique<LaneEnumerator>(context.parallelism, recipe_->streaming, state);
  }
  std::unique_ptr<SourceReader> CreateReader(const SubtaskContext& context) const override {
    return std::make_unique<LaneReader>(recipe_, context);
  }

 private:
  std::shared_ptr<const Recipe> recipe_;
};

std::shared_ptr<const Source> MakeSource(const TableUse& use, const ScanRequest& request) {
  const OptionMap& options = use.table.options;
  Recipe recipe{.types = TypesOf(request.columns),
                .rows = kNumberOfRows.Find(options),
                .rows_per_second = kRowsPerSecond.Get(options),
                .streaming = use.streaming};
  // A sequence ends the table even if the query doesn't read it.
  std::set<std::string> used;
  for (const Field& field : use.table.PhysicalSchema()) {
    const FieldGenerator generator = MakeFieldGenerator(field.name, field.type, options, used);
    if (generator.rows) recipe.rows = std::min(recipe.rows.value_or(INT64_MAX), *generator.rows);
  }
  for (const auto& [key, value] : options) {
    if (key.starts_with("fields.") && !used.contains(key)) {
      throw UserError(
          "Option '{}' applies to no field: there is none of that name, or its type or kind "
          "doesn't take the option.",
          key);
    }
  }
  for (const Field& field : request.columns)
    recipe.fields.push_back(MakeFieldGenerator(field.name, field.type, options, used));
  return std::make_shared<DatagenSource>(std::move(recipe));
}

}  // namespace

Connector DatagenConnector() {
  return {
      .name = "datagen",
      .description = "Makes random rows and sequences, at a steady rate.",
      .options =
          [](const OptionMap&) {
            OptionSpecs specs = FieldGeneratorOptions();
            specs.insert(specs.begin(), {&kRowsPerSecond, &kNumberOfRows});
            return specs;
          },
      .make_source = MakeSource,
  };
}

}  // namespace moulin
