#include "expr/cast.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"
#include "expr/type_name.h"
#include "expr/type_rules.h"

namespace moulin {
namespace {

ExprPtr CastCall(ExprPtr value, const Type& type, bool is_try) {
  const Type& from = value->type;
  if (!CanCast(from, type)) {
    const bool wants_epoch = from.IsNumeric() && type.IsTimestamp();
    const bool gives_epoch = from.IsTimestamp() && type.IsNumeric();
    throw UserError("Can't cast {} to {}.{}", from.Nullable(), type.Nullable(),
                    wants_epoch   ? " Use TO_TIMESTAMP_LTZ(number, 3) for epoch milliseconds."
                    : gives_epoch ? " Use EXTRACT(EPOCH FROM timestamp) for epoch seconds."
                                  : "");
  }
  if (value->IsLiteral() && value->value.is_null()) return MakeLiteral(Value(), type);
  return PendingCall{is_try ? "TRY_CAST" : "CAST", "", {value}}.Returning(
      type.WithNullable(is_try));
}

// The target of a cast is a type, not an argument, so only MakeCast can resolve one.
ExprPtr RefuseCall(PendingCall& call) { call.Refuse(); }

Kernel CompileCast(const Expr& call, const EvalContext& context) {
  const CastOptions options = {.null_on_failure = call.IsCall("TRY_CAST"),
                               .time_zone = context.time_zone};
  return [convert = MakeConverter(call.args[0]->type, call.type, options)](Arguments& arguments) {
    return convert(arguments[0]);
  };
}

bool IsTrivialCast(const Expr& call) { return CastIsTrivial(call.args[0]->type, call.type); }

ExprPtr ResolveTypeOf(PendingCall& call) {
  Conform(call, {Parameter::kAny, {Parameter::kBoolean, Value(false)}});
  const Type& type = call.type(0);
  const std::string name = call.LiteralAt(1).boolean() ? StandardName(type) : type.ToString();
  // Flink declares the result nullable.
  return CastCall(MakeLiteral(Value(name), Type::String()), Type::String(), /*is_try=*/true);
}

}  // namespace

ExprPtr MakeCast(ExprPtr value, const Type& type, bool is_try) {
  // In Flink's SQL every TIME is a TIME(0), whatever precision it is given.
  const Type target = type.Is(TypeId::kTime) ? Type(TypeId::kTime) : type;
  return CastCall(std::move(value), target, is_try);
}

ExprPtr Coerce(ExprPtr value, const Type& type) {
  return value->type.SameValues(type) ? value : CastCall(std::move(value), type, false);
}

Functions ConversionFunctions() {
  return {
      {"CAST", "CAST(value AS type)",
       "The value in another type. Text that can't be read is an error. A number too large for a "
       "DECIMAL gives NULL, and one too large for an integer type wraps.",
       RefuseCall, CompileCast, IsTrivialCast},
      {"TRY_CAST", "TRY_CAST(value AS type)", "As CAST, but NULL in place of an error.", RefuseCall,
       CompileCast, IsTrivialCast},
      {"TYPEOF", "TYPEOF(value [, long_form])", "The name of the value's type.", ResolveTypeOf},
  };
}

}  // namespace moulin
