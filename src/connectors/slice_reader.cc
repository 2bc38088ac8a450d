#include "connectors/slice_reader.h"

#include "base/bytes.h"
#include "base/error.h"

namespace moulin {
namespace {

constexpr std::string_view kFormat = "slice-split";
constexpr int kVersion = 1;

}  // namespace

SliceSplit SliceSplit::Decode(const Split& split) {
  ByteReader reader(Unseal(kFormat, kVersion, split.state, split.id).payload);
  return {FileSlice::ReadFrom(reader), std::string(reader.Bytes())};
}

Split SliceSplit::Encode() const {
  ByteWriter writer;
  slice.WriteTo(writer);
  return {fmt::format("{}@{}", slice.path, slice.begin),
          Seal(kFormat, kVersion, writer.Bytes(details).Finish())};
}

SliceReader::SliceReader(const Schema& columns, int batch_rows)
    : no_rows_(BatchBuilder(TypesOf(columns)).Finish()), batch_rows_(batch_rows) {}

ReadResult SliceReader::Read() {
  if (splits_.empty()) return {};
  if (!file_) {
    current_ = SliceSplit::Decode(splits_.front());
    file_ = Open(current_);
  }
  const std::string id = splits_.front().id;
  if (std::optional<Batch> batch = file_->Next(batch_rows_)) {
    current_.slice.resume_at = file_->position();
    return {.split_id = id, .batch = Complete(std::move(*batch))};
  }
  file_.reset();
  splits_.pop_front();
  return {.split_id = id, .batch = no_rows_, .split_finished = true};
}

std::vector<Split> SliceReader::Snapshot() const {
  std::vector<Split> splits(splits_.begin(), splits_.end());
  if (file_) splits.front() = current_.Encode();
  return splits;
}

}  // namespace moulin
