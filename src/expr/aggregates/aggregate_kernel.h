#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "data/column_builder.h"
#include "state/state_table.h"

namespace moulin {

// Some rows of a batch, each to be added to its group or taken out of it.
struct AggregateInput {
  RowSpan rows;
  // These are all indexed by a row's position in the batch.
  std::span<StateEntry* const> groups;
  const int8_t* signs;  // 1 to add, -1 to take out
  std::span<const Column> args;
  const Column& encoded;  // the first argument in the row encoding, if the kernel asked for it
};

// The running computation of one aggregate, for all groups. Its state lies in their entries.
class AggregateKernel {
 public:
  virtual ~AggregateKernel() = default;

  // How many of the leading arguments leave their row out by being NULL.
  virtual size_t null_skipping_args() const { return 1; }
  virtual bool needs_encoded() const { return false; }

  virtual void Update(const AggregateInput& input) = 0;
  virtual void Finish(std::span<StateEntry* const> groups, ColumnBuilder& out) = 0;
};

struct KernelSetup {
  std::string_view name;
  std::vector<Type> args;
  // Whether rows can be taken out again. If not, a kernel may keep much less.
  bool retracts;
  StateLayout& layout;
};

// Each gives null for a name that is not its own.
std::unique_ptr<AggregateKernel> MakeSumKernel(const KernelSetup& setup);
std::unique_ptr<AggregateKernel> MakeSortedKernel(const KernelSetup& setup);
std::unique_ptr<AggregateKernel> MakeSequenceKernel(const KernelSetup& setup);

}  // namespace moulin
