#pragma once

#include "operators/operator_setup.h"

namespace moulin {

// Turns changes by key, which may be repeated or lack their old rows, into a full changelog.
struct NormalizeSpec {
  std::vector<int> keys;
  int64_t ttl_millis = 0;
};

// Turns a full changelog into upserts and deletes by key, for a sink.
struct UpsertSpec {
  std::vector<int> keys;
  // Whether a key's changes can arrive out of order, having come by different ways. Then each key's
  // live rows are kept, and the latest of them stands.
  bool reorder = false;
  int64_t ttl_millis = 0;
};

std::unique_ptr<Operator> MakeOperator(const NormalizeSpec& spec, const OperatorSetup& setup);
std::unique_ptr<Operator> MakeOperator(const UpsertSpec& spec, const OperatorSetup& setup);

}  // namespace moulin
