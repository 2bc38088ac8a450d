#pragma once

#include <span>
#include <string_view>

#include "data/column.h"

struct rd_kafka_message_s;

namespace moulin::kafka {

// Of one partition, in order.
using Messages = std::span<const rd_kafka_message_s* const>;

// What the keys of a value format's own metadata start with.
inline constexpr std::string_view kValuePrefix = "value.";

Schema ReadableMetadata(bool with_formats);
// A row for each message. The key is not a format's.
Column ReadMetadata(std::string_view key, const Type& type, Messages messages);

}  // namespace moulin::kafka
