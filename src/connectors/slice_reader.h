#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "formats/format.h"
#include "runtime/source.h"

namespace moulin {

// A split that is a slice of a file.
struct SliceSplit {
  static SliceSplit Decode(const Split& split);
  Split Encode() const;

  FileSlice slice;
  // What else the connector knows of the file.
  std::string details;
};

// Reads SliceSplits, one after another.
class SliceReader : public SourceReader {
 public:
  SliceReader(const Schema& columns, int batch_rows);

  bool WantsSplit() const final { return splits_.empty(); }
  void AddSplit(Split split) final { splits_.push_back(std::move(split)); }
  ReadResult Read() final;
  std::vector<Split> Snapshot() const final;

 protected:
  virtual std::unique_ptr<FileReader> Open(const SliceSplit& split) = 0;
  // Makes the source's batch from one of the file that was opened last.
  virtual Batch Complete(Batch batch) const { return batch; }

 private:
  Batch no_rows_;
  int batch_rows_;
  std::deque<Split> splits_;
  // These are of the first split, once it is open.
  SliceSplit current_;
  std::unique_ptr<FileReader> file_;
};

}  // namespace moulin
