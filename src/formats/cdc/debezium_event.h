#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/batch.h"

namespace moulin {

// What one of Debezium's events means, however it was encoded.
struct DebeziumEvent {
  DebeziumEvent(std::string_view operation, bool has_before, bool has_after);

  // The changes that its two rows stand for, in this order.
  std::optional<RowKind> before_kind;
  std::optional<RowKind> after_kind;
  std::optional<std::string> complaint;
};

}  // namespace moulin
