#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "iceberg/data_reader.h"
#include "iceberg/scan.h"
#include "state/spill_space.h"
#include "state/state_table.h"

namespace moulin::iceberg {

// Gives the changes to rows that lead from one snapshot to another, whatever kind of delete made
// them. A row that went and came again, as in a file that was rewritten, is no change. One that
// went and one that came with its key are an update.
//
// It makes three passes over the files. The first collects the rows that went, in state that can
// spill. The second holds the rows that came against those, and the third gives the ones that are
// left over. So the order of the output depends on the files alone.
class ChangeReader {
 public:
  struct Position {
    auto operator<=>(const Position&) const = default;
    int64_t step = 0;  // through the passes, and through the files in each
    int64_t row = 0;   // of that file
  };
  struct Plan {
    std::vector<FileChange> files;
    ParquetFields wanted;
    // The columns that rows are compared by, which hold all that are wanted.
    ParquetFields compared;
    // Of those. With none, there are no updates.
    std::vector<int> key_columns;
    // What comes before is read again if need be, but is not given.
    Position start;
  };

  // `table` must outlive it.
  ChangeReader(const Environment& environment, const TableMetadata& table,
               std::string_view spill_root, Plan plan);

  // Perhaps no rows, and then no columns. Nothing at the end.
  std::optional<Batch> Next(int max_rows);
  Position position() const { return std::max(reached_, plan_.start); }

 private:
  enum class Pass : uint8_t { kCollect, kCome, kLeftOver, kEnd };
  // Some of a file's rows.
  struct Selection {
    int64_t CountBetween(int64_t begin, int64_t end) const;
    Batch From(const Batch& batch, int64_t first_row) const;

    PositionSet positions;
    bool is_inverse = false;
  };
  struct Difference {
    Selection went;
    Selection came;
  };

  Pass pass() const;
  Difference Compare(const FileChange& file);
  void OpenStep();
  Batch Apply(const Batch& rows);
  Batch MatchArrivals(const Batch& rows, const EntryList& entries, const Column& encoded);
  Batch Narrow(const Batch& compared) const;

  Storage& storage_;
  const Plan plan_;
  const bool compares_rows_;
  DataReader before_;
  DataReader after_;
  std::vector<std::optional<Difference>> differences_;
  StateLayout layout_;
  // The multiset of each key's rows that went, and have not come again.
  const StateField<OrderedMap> gone_ = layout_.Add<OrderedMap>();
  SpillSpace spill_;
  StateTable table_;
  int64_t gone_count_ = 0;
  Position reached_;
  std::unique_ptr<FileReader> file_;
  const Selection* selection_ = nullptr;
};

}  // namespace moulin::iceberg
