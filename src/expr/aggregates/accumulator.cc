#include "expr/aggregates/accumulator.h"

#include "data/row_codec.h"

namespace moulin {

std::optional<std::string> MergingKernel(std::string_view kernel, bool distinct) {
  if (distinct) return std::nullopt;
  if (kernel == "COUNT") return "SUM_OF_COUNTS";
  if (kernel == "SUM" || kernel == "MIN" || kernel == "MAX") return std::string(kernel);
  return std::nullopt;
}

Accumulator::Accumulator(AggregateCall call, const std::vector<Type>& input, bool retracts,
                         StateLayout& layout)
    : call_(std::move(call)) {
  const KernelSetup setup{call_.kernel, Pick(input, call_.args), retracts, layout};
  for (const auto make : {MakeSumKernel, MakeSortedKernel, MakeSequenceKernel}) {
    if (!kernel_) kernel_ = make(setup);
  }
  if (!kernel_) throw UserError("The plan holds an unknown aggregate, '{}'.", call_.kernel);
  if (call_.distinct) seen_ = layout.Add<OrderedMap>();
}

void Accumulator::Load(const Batch& batch) {
  args_ = Pick(batch.columns, call_.args);
  wanted_ = nullptr;
  if (call_.filter) {
    const Column& filter = batch.columns[*call_.filter];
    wanted_ = IntersectValidity(filter.values_buffer(), filter.validity(), batch.rows);
  }
  for (size_t i = 0; i < std::min(args_.size(), kernel_->null_skipping_args()); ++i) {
    wanted_ = IntersectValidity(wanted_, args_[i].validity(), batch.rows);
  }
  if (kernel_->needs_encoded()) encoded_ = EncodeRows(std::span(args_).first(1), batch.rows);
  if (seen_) encoded_args_ = EncodeRows(args_, batch.rows);
}

void Accumulator::Update(RowSpan rows, std::span<StateEntry* const> groups, const int8_t* signs) {
  if (wanted_ || seen_) {
    rows_.resize(rows.size());
    size_t kept = 0;
    for (const int32_t row : rows) {
      rows_[kept] = row;
      kept += !wanted_ || GetBit(wanted_.get(), row) ? 1 : 0;
    }
    rows_.resize(kept);
    if (seen_) {
      std::erase_if(rows_, [&](int32_t row) {
        return !(*groups[row])[*seen_].Count(encoded_args_.BytesAt(row), signs[row]);
      });
    }
    rows = rows_;
  }
  kernel_->Update({rows, groups, signs, args_, encoded_});
}

Column Accumulator::Finish(std::span<StateEntry* const> groups) {
  ColumnBuilder out(call_.type);
  kernel_->Finish(groups, out);
  return out.Finish();
}

}  // namespace moulin
