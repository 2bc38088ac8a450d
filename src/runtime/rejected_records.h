#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "data/batch.h"

namespace moulin {

// The dead letters of one subtask of a source, an operator or a sink: what it passed over, since
// its table's 'error-handling.mode' asks for that in place of a failure.
class RejectedRecords {
 public:
  struct Record {
    std::string_view reason;
    std::optional<std::string_view> position;
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
  };

  static const Schema& Columns();

  RejectedRecords(std::string table, const Clock& clock);

  // The user hears of the first, the tenth, the hundredth and so on.
  void Add(const Record& record);
  // Those since the last call, if there are any.
  std::optional<Batch> Take();

 private:
  const std::string table_;
  const Clock& clock_;
  BatchBuilder rows_;
  int64_t count_ = 0;
  int64_t next_notice_ = 1;
};

}  // namespace moulin
