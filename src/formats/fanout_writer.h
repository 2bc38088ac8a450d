#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/environment.h"
#include "data/value.h"
#include "formats/format.h"

namespace moulin {

// Keeps batches out of memory for a while.
class BatchShelf {
 public:
  virtual ~BatchShelf() = default;
  // Returns the number to get it by.
  virtual int32_t Put(const Batch& batch) = 0;
  virtual Batch Get(int32_t number) = 0;
  virtual void Clear() = 0;
};

// Sends rows to one file for each partition, and starts another when a file is full.
//
// All partitions share one byte budget. A partition's rows wait in memory until there are enough
// to be worth a file's own buffers, so thousands of small partitions need no more open files.
// With a shelf, rows that can have neither memory nor a file wait there, and so make no small
// files. A partition's rows keep their order.
class FanoutWriter {
 public:
  struct Limits {
    int64_t file_bytes;
    int64_t buffer_bytes;
    size_t open_files = 128;
  };
  using OpenFile = std::function<std::unique_ptr<FileWriter>(const Value::List& partition)>;

  // The `buffer_bytes` that suits one of `writer_count` writers.
  static int64_t BufferShare(const MemoryBudget& memory, int writer_count);

  FanoutWriter(MemoryBudget& memory, Limits limits, OpenFile open_file,
               std::unique_ptr<BatchShelf> shelf = nullptr);

  // `keys` hold each row's partition. With none, all rows share one.
  void Write(const Batch& batch, std::span<const Column> keys);
  void CloseFiles();

 private:
  struct Partition {
    Value::List values;
    RowList positions;  // in the batch that is being written
    std::optional<BatchBuilder> waiting;
    int64_t waiting_bytes = 0;
    // They come before the waiting rows. With any, there is no file.
    std::vector<int32_t> shelved;
    std::unique_ptr<FileWriter> file;
    int64_t charged_bytes = 0;
  };

  void Add(Partition& partition, const Batch& batch, int64_t batch_bytes);
  void WriteWaiting(Partition& partition, bool may_open);
  void Place(Partition& partition, const Batch& rows, bool may_open);
  void Finish(Partition& partition);
  void WriteToFile(Partition& partition, const Batch& rows);
  void Close(Partition& partition);
  void Recharge(Partition& partition);
  void ShedMemory();

  MemoryBudget& memory_;
  MemoryCharge charge_;
  Limits limits_;
  OpenFile open_file_;
  std::unique_ptr<BatchShelf> shelf_;
  std::map<std::string, Partition, std::less<>> partitions_;
  std::list<Partition*> open_;  // the least recently written first
};

}  // namespace moulin
