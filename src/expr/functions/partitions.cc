#include "data/partition_transform.h"
#include "expr/functions/families.h"

namespace moulin {
namespace {

ExprPtr ResolvePartition(PendingCall& call) {
  call.RequireCount(2, 2);
  call.Require(call.type(0).IsString());
  const std::optional<Transform> transform = Transform::Parse(call.LiteralAt(0).bytes());
  call.Require(transform && transform->AppliesTo(call.type(1)));
  return call.ReturningExactly(transform->ResultType(call.type(1)));
}

Kernel CompilePartition(const Expr& call, const EvalContext& /*context*/) {
  return [transform = *Transform::Parse(call.args[0]->value.bytes()), source = call.args[1]->type](
             Arguments& arguments) { return transform.Apply(source, arguments[1]); };
}

}  // namespace

Functions PartitionFunctions() {
  return {
      {"ICEBERG_PARTITION", "ICEBERG_PARTITION('transform', value)",
       "The partition value that Iceberg's `'year'`, `'month'`, `'day'`, `'hour'`, `'bucket[N]'` "
       "or `'truncate[N]'` gives.",
       ResolvePartition, CompilePartition},
  };
}

}  // namespace moulin
