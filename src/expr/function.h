#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "expr/evaluator.h"
#include "expr/expr.h"
#include "expr/signature.h"

namespace moulin {

// The arguments of one call on one batch. Each is computed when it is first asked for, so a kernel
// decides which rows reach which argument. A literal comes as a whole column.
class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual int rows() const = 0;
  virtual size_t size() const = 0;
  virtual const Column& operator[](size_t index) = 0;
  // The argument computed on those rows alone, which must be in ascending order.
  virtual Column On(size_t index, RowSpan rows) = 0;
  // Whether computing it on every row can't fail, and costs less than picking rows would.
  virtual bool IsTrivial(size_t index) const = 0;

  std::vector<Column> All();
  // The rows where no argument is null.
  Buffer Validity();
};

// Computes one call on a batch of at least one row. It belongs to one task, and may keep caches.
using Kernel = std::function<Column(Arguments& arguments)>;

// The one declaration of a scalar function or operator.
struct Function {
  std::string_view name;
  std::string_view syntax;
  std::string_view description;
  // Checks and coerces the arguments. It may give a call of another function instead.
  Resolver resolve;
  // Null if `resolve` always gives something else.
  Kernel (*compile)(const Expr& call, const EvalContext& context) = nullptr;
  // Whether this call never fails and takes about a nanosecond a row. Null means never.
  bool (*is_trivial)(const Expr& call) = nullptr;
  bool deterministic = true;
};

inline bool Always(const Expr&) { return true; }

using Functions = std::vector<Function>;

// `name` is in upper case. Null if there is none.
const Function* FindFunction(std::string_view name);

}  // namespace moulin
