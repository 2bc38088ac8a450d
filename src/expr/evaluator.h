#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "data/batch.h"
#include "expr/expr.h"

namespace moulin {

// What expressions may depend on besides their input.
struct EvalContext {
  const Environment& environment;
  std::string time_zone = "UTC";
  // In batch mode, CURRENT_TIMESTAMP and its kin are the start of the query.
  std::optional<int64_t> query_start_millis;
  // The operator's watermark, for CURRENT_WATERMARK; kMinTime before the first. May be null.
  const int64_t* watermark = nullptr;
};

// Computes expressions a batch at a time. It belongs to one task.
class Evaluator {
 public:
  Evaluator(const ExprList& exprs, const EvalContext& context);
  Evaluator(Evaluator&&) noexcept;
  ~Evaluator();

  // One column for each expression. Columns of `input` that no expression names are not touched,
  // and may be empty. A value that can't be computed is a data error.
  std::vector<Column> Evaluate(const Batch& input);

 private:
  class Program;
  std::unique_ptr<Program> program_;
};

// Replaces what is constant by literals, keeping the type. A part that would fail stays as it is,
// since no row may ever reach it.
ExprPtr FoldConstants(const ExprPtr& expr, const EvalContext& context);

// Each value as Flink's SQL client shows it, as a STRING column. A null stays null.
Column DisplayText(const Column& column, const Type& type, const EvalContext& context);

}  // namespace moulin
