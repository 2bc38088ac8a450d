#include "operators/encoded_rows.h"

#include "data/row_codec.h"

namespace moulin {

Batch EncodedRows::Decode(std::span<const Type> types) {
  std::vector<const char*> cursors;
  cursors.reserve(starts_.size());
  for (const size_t start : starts_) cursors.push_back(bytes_.data() + start);
  Batch batch{size(), DecodeRows(types, cursors), MakeKinds(kinds_)};
  bytes_.clear();
  starts_.clear();
  kinds_.clear();
  return batch;
}

Column EncodeKeys(const Batch& batch, const std::vector<int>& columns) {
  return EncodeRows(Pick(batch.columns, columns), batch.rows);
}

}  // namespace moulin
