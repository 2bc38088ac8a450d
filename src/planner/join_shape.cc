#include "planner/join_shape.h"

#include <algorithm>

#include "planner/inference.h"

namespace moulin {
namespace {

bool ReadsJust(const ExprPtr& expr, const Rel& side) {
  return ReadsAny(expr, side.output_ids) && ReadsOnly(expr, side.output_ids) &&
         IsDeterministic(*expr);
}

// Keys are compared by their bytes, so both must be of one type.
bool AddKey(const ExprPtr& term, const Rel& left, const Rel& right, JoinShape& shape) {
  const bool null_matches = term->IsCall("IS NOT DISTINCT FROM");
  if (!null_matches && !term->IsCall("=")) return false;
  ExprPtr left_key = term->args[0];
  ExprPtr right_key = term->args[1];
  if (ReadsJust(right_key, left)) std::swap(left_key, right_key);
  if (!ReadsJust(left_key, left) || !ReadsJust(right_key, right)) return false;
  const bool same_bytes =
      left_key->type.layout() == Layout::kBytes && right_key->type.layout() == Layout::kBytes;
  const Type type = CommonType({left_key->type, right_key->type});
  shape.keys[0].push_back(same_bytes ? left_key : Coerce(left_key, type));
  shape.keys[1].push_back(same_bytes ? right_key : Coerce(right_key, type));
  shape.null_matches.push_back(null_matches);
  return true;
}

struct ShiftedTime {
  ExprPtr time;
  int64_t millis = 0;
};

// Reads `t + INTERVAL … - INTERVAL …`, looking through casts that only add digits.
ShiftedTime Unshift(const ExprPtr& expr) {
  if (expr->IsCall("CAST") && expr->type.IsTimestamp() &&
      expr->type.id() == expr->args[0]->type.id() &&
      expr->type.precision() >= expr->args[0]->type.precision()) {
    return Unshift(expr->args[0]);
  }
  if ((!expr->IsCall("+") && !expr->IsCall("-")) || expr->args.size() != 2) return {expr};
  const size_t interval = expr->IsCall("+") && expr->args[0]->IsLiteral() ? 0 : 1;
  const Expr& shift = *expr->args[interval];
  if (!shift.IsLiteral() || !shift.type.Is(TypeId::kIntervalMillis) || shift.value.is_null())
    return {expr};
  ShiftedTime shifted = Unshift(expr->args[1 - interval]);
  shifted.millis += expr->IsCall("+") ? shift.value.integer() : -shift.value.integer();
  return shifted;
}

// Finds bounds on the distance between a time attribute of each side.
bool FindInterval(const ExprList& terms, const Rel& left, const Rel& right, JoinShape& shape) {
  std::optional<int64_t> lower;
  std::optional<int64_t> upper;
  for (const ExprPtr& term : terms) {
    const std::string& name = term->function;
    if (name != "=" && name != "<" && name != "<=" && name != ">" && name != ">=") continue;
    ShiftedTime from_left = Unshift(term->args[0]);
    ShiftedTime from_right = Unshift(term->args[1]);
    const bool swapped = right.Find(from_left.time) != nullptr;
    if (swapped) std::swap(from_left, from_right);
    if (left.Find(from_left.time) == nullptr || right.Find(from_right.time) == nullptr) continue;
    const TimeAttribute kind = left.TimeOf(from_left.time);
    if (kind == TimeAttribute::kNone || kind != right.TimeOf(from_right.time)) continue;
    if (from_left.time->type.id() != from_right.time->type.id()) continue;
    if (!shape.times[0]) shape.times = {from_left.time, from_right.time};
    if (shape.times[0]->index != from_left.time->index ||
        shape.times[1]->index != from_right.time->index)
      continue;

    const int64_t distance = from_left.millis - from_right.millis;
    const int64_t strict = name == "<" || name == ">" ? 1 : 0;
    const bool left_is_less = name.starts_with('<') != swapped;
    if (name == "=" || left_is_less) lower = std::max(lower.value_or(INT64_MIN), distance + strict);
    if (name == "=" || !left_is_less)
      upper = std::min(upper.value_or(INT64_MAX), distance - strict);
  }
  shape.lower_millis = lower.value_or(0);
  shape.upper_millis = upper.value_or(0);
  return lower && upper;
}

bool FindWindows(const Rel& left, const Rel& right, JoinShape& shape) {
  const Attribute* left_end = WindowEndAmong(shape.keys[0], left);
  const Attribute* right_end = WindowEndAmong(shape.keys[1], right);
  if (left_end == nullptr || right_end == nullptr) return false;
  for (size_t key = 0; key < shape.keys[0].size(); ++key) {
    if (left.Find(shape.keys[0][key]) != left_end || right.Find(shape.keys[1][key]) != right_end)
      continue;
    shape.times = {left_end->Ref(), right_end->Ref()};
    return left_end->bound->of_instants == right_end->bound->of_instants;
  }
  return false;
}

}  // namespace

JoinShape ShapeOf(const logical::Join& join, const Rel& left, const Rel& right, bool streaming) {
  JoinShape shape;
  const ExprList terms = Conjuncts(join.condition);
  for (const ExprPtr& term : terms) {
    if (!AddKey(term, left, right, shape)) shape.residual.push_back(term);
  }
  if (join.as_of) {
    shape.temporal = true;
    shape.by_event_time_versions = left.TimeOf(join.as_of) != TimeAttribute::kProcessingTime;
    // A table that ends can be read whole first, so that no row meets it half loaded.
    shape.mode = right.bounded && !right.retracts ? JoinMode::kUntilEnd : JoinMode::kLookup;
  } else if (!streaming) {
    shape.mode = JoinMode::kUntilEnd;
  } else if (!left.retracts && !right.retracts) {
    shape.windowed = FindWindows(left, right, shape);
    if (!shape.windowed) shape.times = {};
    if (shape.windowed || FindInterval(terms, left, right, shape)) shape.mode = JoinMode::kInterval;
  }
  return shape;
}

}  // namespace moulin
