#include "iceberg/change_reader.h"

#include <algorithm>

#include "data/row_codec.h"

namespace moulin::iceberg {
namespace {

bool HasOtherDeletes(const FileTask& task, const FileTask& other) {
  return std::ranges::any_of(task.deletes, [&](const FileTask::Deletes& deletes) {
    return std::ranges::count(other.deletes, deletes) == 0;
  });
}

bool MayGain(const FileChange& file) {
  return file.after && (!file.before || HasOtherDeletes(*file.before, *file.after));
}

bool MayLose(const FileChange& file) { return file.before.has_value(); }

// Leaves out the fields of ROWs that `wanted` lacks.
Column NarrowColumn(const Column& column, const ParquetField& whole, const ParquetField& wanted) {
  if (column.layout() != Layout::kStruct) return column;
  std::vector<Column> fields;
  for (const ParquetField& child : wanted.children) {
    const auto found = std::ranges::find(whole.children, child.id, &ParquetField::id);
    fields.push_back(
        NarrowColumn(column.children()[found - whole.children.begin()], *found, child));
  }
  return Column::Struct(column.size(), std::move(fields), column.validity());
}

Batch AsDeletes(Batch batch) {
  batch.kinds = MakeKinds(std::vector(batch.rows, RowKind::kDelete));
  return batch;
}

}  // namespace

int64_t ChangeReader::Selection::CountBetween(int64_t begin, int64_t end) const {
  const int64_t count = positions.CountBetween(begin, end);
  return is_inverse ? end - begin - count : count;
}

Batch ChangeReader::Selection::From(const Batch& batch, int64_t first_row) const {
  if (is_inverse) return WithoutRows(batch, first_row, positions);
  RowList rows;
  for (const int64_t position : positions.Between(first_row, first_row + batch.rows))
    rows.push_back(static_cast<int32_t>(position - first_row));
  return batch.Take(rows);
}

ChangeReader::ChangeReader(const Environment& environment, const TableMetadata& table,
                           std::string_view spill_root, Plan plan)
    : storage_(environment.storage),
      plan_(std::move(plan)),
      compares_rows_(std::ranges::any_of(plan_.files, MayGain) &&
                     std::ranges::any_of(plan_.files, MayLose)),
      before_(environment, table),
      after_(environment, table),
      differences_(plan_.files.size()),
      spill_(std::string(spill_root), environment.memory),
      table_(layout_, environment.memory) {
  table_.Attach(spill_, "", {});
  if (!compares_rows_) reached_.step = std::max<int64_t>(std::ssize(plan_.files), plan_.start.step);
}

ChangeReader::Pass ChangeReader::pass() const {
  return plan_.files.empty() ? Pass::kEnd
                             : static_cast<Pass>(reached_.step / std::ssize(plan_.files));
}

ChangeReader::Difference ChangeReader::Compare(const FileChange& file) {
  const auto deleted = [](DataReader& reader, const std::optional<FileTask>& task) {
    return task ? reader.DeletedRows({task->file.path}, *task) : PositionSet();
  };
  PositionSet earlier = deleted(before_, file.before);
  PositionSet later = deleted(after_, file.after);
  Difference difference;
  if (!file.after) {
    difference.went = {std::move(earlier), /*is_inverse=*/true};
  } else if (!file.before) {
    difference.came = {std::move(later), /*is_inverse=*/true};
  } else {
    difference.went.positions.Add(later);
    difference.went.positions.Remove(earlier);
    earlier.Remove(later);
    difference.came.positions = std::move(earlier);
  }
  return difference;
}

// Leaves the file closed if this pass wants none of its rows.
void ChangeReader::OpenStep() {
  if (pass() == Pass::kLeftOver && compares_rows_ && gone_count_ == 0) return;
  const size_t index = reached_.step % plan_.files.size();
  const FileChange& file = plan_.files[index];
  if (pass() == Pass::kCome ? !MayGain(file) : !MayLose(file)) return;
  if (!differences_[index]) differences_[index] = Compare(file);
  selection_ = pass() == Pass::kCome ? &differences_[index]->came : &differences_[index]->went;
  const FileTask& task = file.after ? *file.after : *file.before;
  if (selection_->CountBetween(0, task.file.rows) == 0) return;
  file_ = OpenWhole(storage_, {task.file.path}, task,
                    compares_rows_ ? plan_.compared : plan_.wanted, [this](const RowGroup& group) {
                      return selection_->CountBetween(group.first_row,
                                                      group.first_row + group.rows) > 0;
                    });
}

std::optional<Batch> ChangeReader::Next(int max_rows) {
  if (pass() == Pass::kEnd) return std::nullopt;
  if (table_.ShouldSpill()) table_.Spill({});
  if (!file_) OpenStep();
  const std::optional<Batch> batch = file_ ? file_->Next(max_rows) : std::nullopt;
  if (!batch) {
    file_.reset();
    reached_ = {reached_.step + 1};
    return Batch{};
  }
  reached_.row = file_->position().offset;
  const int64_t first_row = reached_.row - batch->rows;
  int repeated = batch->rows;
  if (reached_.step >= plan_.start.step) {
    const int64_t start_row = reached_.step == plan_.start.step ? plan_.start.row : 0;
    repeated = static_cast<int>(std::clamp<int64_t>(start_row - first_row, 0, batch->rows));
  }
  Apply(selection_->From(batch->Slice(0, repeated), first_row));
  return Apply(
      selection_->From(batch->Slice(repeated, batch->rows - repeated), first_row + repeated));
}

Batch ChangeReader::Apply(const Batch& rows) {
  if (rows.rows == 0) return {};
  if (!compares_rows_) return pass() == Pass::kCome ? rows : AsDeletes(rows);
  if (pass() == Pass::kCome && gone_count_ == 0) return Narrow(rows);
  // Without a key, the whole row is the key, and nothing is left to tell its rows apart.
  const bool has_key = !plan_.key_columns.empty();
  const Column keys =
      EncodeRows(has_key ? Pick(rows.columns, plan_.key_columns) : rows.columns, rows.rows);
  const Column encoded =
      has_key ? EncodeRows(rows.columns, rows.rows) : Repeat(Type::Bytes(), Value(""), rows.rows);
  const EntryList entries =
      pass() == Pass::kCollect ? table_.Resolve(keys) : table_.Find(keys, /*to_change=*/true);
  if (pass() == Pass::kCome) return MatchArrivals(rows, entries, encoded);
  RowList left_over;
  for (int row = 0; row < rows.rows; ++row) {
    if (entries[row] == nullptr) continue;
    OrderedMap& gone = (*entries[row])[gone_];
    if (pass() == Pass::kCollect) {
      gone.Count(encoded.BytesAt(row), 1);
      ++gone_count_;
    } else if (gone.Find(encoded.BytesAt(row)) != gone.end()) {
      gone.Count(encoded.BytesAt(row), -1);
      --gone_count_;
      left_over.push_back(row);
    }
  }
  return left_over.empty() ? Batch{} : AsDeletes(Narrow(rows).Take(left_over));
}

Batch ChangeReader::MatchArrivals(const Batch& rows, const EntryList& entries,
                                  const Column& encoded) {
  // Of `rows`, followed by the old rows.
  RowList order;
  std::vector<RowKind> kinds;
  std::string old_rows;
  std::vector<size_t> old_starts;
  for (int row = 0; row < rows.rows; ++row) {
    OrderedMap* gone = entries[row] != nullptr ? &(*entries[row])[gone_] : nullptr;
    if (gone == nullptr || gone->empty()) {
      order.push_back(row);
      kinds.push_back(RowKind::kInsert);
      continue;
    }
    --gone_count_;
    if (gone->Find(encoded.BytesAt(row)) != gone->end()) {
      gone->Count(encoded.BytesAt(row), -1);
      continue;
    }
    order.insert(order.end(), {rows.rows + static_cast<int>(old_starts.size()), row});
    kinds.insert(kinds.end(), {RowKind::kUpdateBefore, RowKind::kUpdateAfter});
    old_starts.push_back(old_rows.size());
    old_rows += gone->front().key();
    gone->Count(std::string_view(old_rows).substr(old_starts.back()), -1);
  }
  std::vector<Type> types;
  for (const ParquetField& field : plan_.compared) types.push_back(field.type);
  std::vector<const char*> cursors;
  for (const size_t start : old_starts) cursors.push_back(old_rows.data() + start);
  const Batch old = Narrow({static_cast<int>(cursors.size()), DecodeRows(types, cursors)});
  Batch changes = Narrow(rows);
  for (size_t i = 0; i < changes.columns.size(); ++i)
    changes.columns[i] = Take(Concat(std::array{changes.columns[i], old.columns[i]}), order);
  return {static_cast<int>(order.size()), std::move(changes.columns), MakeKinds(kinds)};
}

Batch ChangeReader::Narrow(const Batch& compared) const {
  Batch narrow{.rows = compared.rows};
  for (const ParquetField& wanted : plan_.wanted) {
    const auto whole = std::ranges::find(plan_.compared, wanted.id, &ParquetField::id);
    narrow.columns.push_back(
        NarrowColumn(compared.columns[whole - plan_.compared.begin()], *whole, wanted));
  }
  return narrow;
}

}  // namespace moulin::iceberg
