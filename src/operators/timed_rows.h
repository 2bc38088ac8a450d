#pragma once

// An OrderedMap used as a list of rows in order of time, and then of arrival.

#include <array>
#include <string_view>

#include "data/row_codec.h"
#include "state/ordered_map.h"

namespace moulin {

inline int64_t TimeOf(const OrderedMap::Item& item) {
  return OrderedInt::Decode(item.key().data());
}

inline OrderedMap::Iterator FirstAtOrAfter(const OrderedMap& rows, int64_t time) {
  return rows.LowerBound(OrderedInt(time).view());
}

// `arrivals` is a counter that is stored beside the map.
inline OrderedMap::Item& AddTimedRow(OrderedMap& rows, int64_t& arrivals, int64_t time, int numbers,
                                     std::string_view row) {
  const std::array<OrderedInt, 2> key = {OrderedInt(time), OrderedInt(arrivals++)};
  return rows.Emplace({reinterpret_cast<const char*>(key.data()), sizeof key}, numbers, row);
}

}  // namespace moulin
