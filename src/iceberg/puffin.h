#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/storage.h"

namespace moulin::iceberg {

// Puffin files: blobs, then a footer that lists them. We compress neither.

struct PuffinBlob {
  std::string type;
  std::vector<int> fields;
  OptionMap properties;
  int64_t snapshot_id = -1;
  int64_t sequence_number = -1;
  int64_t offset = 0;
  int64_t length = 0;
};

class PuffinWriter {
 public:
  explicit PuffinWriter(std::unique_ptr<OutputFile> file);

  int64_t size() const { return size_; }
  // Returns the blob's offset.
  int64_t Add(PuffinBlob blob, std::string_view bytes);
  // Returns the footer's size.
  int64_t Close();

 private:
  void Append(std::string_view bytes);

  std::unique_ptr<OutputFile> file_;
  std::vector<PuffinBlob> blobs_;
  int64_t size_ = 0;
};

// Damage is a corruption error.
std::vector<PuffinBlob> ReadPuffinFooter(const InputFile& file, int64_t footer_bytes);
std::string ReadBlob(const InputFile& file, int64_t offset, int64_t length);

}  // namespace moulin::iceberg
