#include "expr/json_path.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/floating_text.h"

namespace moulin {
namespace {

using Condition = JsonPath::Condition;
using Kind = JsonNode::Kind;
using Operand = JsonPath::Operand;
using Step = JsonPath::Step;

class PathParser {
 public:
  explicit PathParser(std::string_view text) : text_(text), rest_(Trim(text)) {}

  bool SkipMode(std::string_view mode) {
    const bool is_here = EqualsIgnoreCase(rest_.substr(0, mode.size()), mode);
    rest_.remove_prefix(is_here ? mode.size() : 0);
    return is_here;
  }

  std::vector<Step> Whole() {
    std::vector<Step> steps;
    if (!Skip("$") && !rest_.starts_with('[')) steps.push_back(AfterDot());
    Steps(steps);
    if (!rest_.empty()) Fail();
    return steps;
  }

 private:
  [[noreturn]] void Fail() const {
    throw DataError("Can't read the JSON path '{:.100}' at character {}.", text_,
                    rest_.data() - text_.data() + 1);
  }

  bool Skip(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Skip(token)) Fail();
  }

  std::string_view TakeUntilAnyOf(std::string_view stops) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(word.size());
    return word;
  }

  std::optional<std::string> Quoted() {
    const char quote = Skip("'") ? '\'' : Skip("\"") ? '"' : '\0';
    if (quote == '\0') return std::nullopt;
    std::string text;
    for (; !rest_.starts_with(quote); rest_.remove_prefix(1)) {
      if (rest_.starts_with('\\')) rest_.remove_prefix(1);
      if (rest_.empty()) Fail();
      text += rest_[0];
    }
    rest_.remove_prefix(1);
    return text;
  }

  std::optional<int64_t> Integer() {
    const std::string_view word = Trim(TakeUntilAnyOf(",:]"));
    const std::optional<int64_t> number = ParseInt64(word);
    if (!number && !word.empty()) Fail();
    return number;
  }

  Step AfterDot() {
    if (Skip("*")) return {Step::Kind::kAll};
    if (Skip("length()") || Skip("size()")) return {Step::Kind::kLength};
    const std::string_view key = TakeUntilAnyOf(depth_ > 0 ? ".[ ()<>=!&|" : ".[ (");
    if (key.empty()) Fail();
    return {Step::Kind::kMembers, {std::string(key)}};
  }

  Step InBrackets() {
    if (Skip("*")) return {Step::Kind::kAll};
    if (Skip("?")) return {.kind = Step::Kind::kFilter, .filter = {Term()}};
    Step step = {Step::Kind::kIndexes};
    do {
      if (std::optional<std::string> key = Quoted()) {
        step.kind = Step::Kind::kMembers;
        step.keys.push_back(std::move(*key));
        continue;
      }
      const std::optional<int64_t> index = Integer();
      if (Skip(":")) {
        return {.kind = Step::Kind::kSlice,
                .numbers = {index.value_or(0), Integer().value_or(INT32_MAX)}};
      }
      if (!index) Fail();
      step.numbers.push_back(*index);
    } while (Skip(","));
    return step;
  }

  void Steps(std::vector<Step>& steps) {
    while (true) {
      const bool descends = Skip("..");
      if (descends) steps.push_back({Step::Kind::kDescendants});
      const bool has_dot = descends || Skip(".");
      if (Skip("[")) {
        steps.push_back(InBrackets());
        Expect("]");
      } else if (has_dot) {
        steps.push_back(AfterDot());
      } else {
        return;
      }
    }
  }

  Operand Value() {
    Operand operand;
    operand.from_root = Skip("$");
    if (operand.from_root || Skip("@")) {
      Steps(operand.steps);
      return operand;
    }
    if (std::optional<std::string> text = Quoted()) return {Kind::kString, std::move(*text)};
    const std::string word(TakeUntilAnyOf(" )&|<>=!"));
    if (word == "null") return {Kind::kNull, word};
    if (word == "true" || word == "false") return {Kind::kBoolean, word};
    if (!ParseFloating<double>(word)) Fail();
    return {Kind::kNumber, word};
  }

  Condition Term() {
    constexpr int kMaxDepth = 50;
    if (++depth_ > kMaxDepth) Fail();
    Condition condition;
    if (Skip("!")) {
      condition = {"!", {Term()}};
    } else if (Skip("(")) {
      condition = Junction("||");
      Expect(")");
    } else {
      condition.operands.push_back(Value());
      for (const std::string_view comparison : {"==", "!=", "<=", ">=", "<", ">"}) {
        if (condition.name.empty() && Skip(comparison)) condition.name = comparison;
      }
      if (!condition.name.empty()) condition.operands.push_back(Value());
    }
    --depth_;
    return condition;
  }

  Condition Junction(std::string_view name) {
    Condition junction = {name};
    do {
      junction.parts.push_back(name == "||" ? Junction("&&") : Term());
    } while (Skip(name));
    return junction;
  }

  const std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
};

bool Holds(const Condition& condition, JsonDocument& document, int node);

// Of the children that were appended from `first` on, keeps those that an index or slice names.
void PickElements(const Step& step, std::vector<int>& out, size_t first) {
  const auto count = static_cast<int64_t>(out.size() - first);
  const auto from_start = [&](int64_t index) { return index < 0 ? index + count : index; };
  if (step.kind == Step::Kind::kSlice) {
    const int64_t end = std::min(from_start(step.numbers[1]), count);
    for (int64_t i = std::max<int64_t>(from_start(step.numbers[0]), 0); i < end; ++i) {
      out.push_back(out[first + i]);
    }
  } else {
    for (const int64_t number : step.numbers) {
      const int64_t index = from_start(number);
      if (index >= 0 && index < count) out.push_back(out[first + index]);
    }
  }
  out.erase(out.begin() + first, out.begin() + first + count);
}

void Apply(const Step& step, bool is_last, JsonDocument& document, int node,
           std::vector<int>& out) {
  const size_t first = out.size();
  const Kind kind = document[node].kind;
  if (document[node].is_scalar()) return;
  if (step.kind == Step::Kind::kMembers) {
    for (const std::string& key : step.keys) {
      if (const int member = document.Member(node, key); member >= 0) out.push_back(member);
    }
    // Several keys at the end of a path give one object.
    if (step.keys.size() > 1 && is_last && kind == Kind::kObject) {
      const int object = document.AddContainer(kind, std::span(out).subspan(first));
      out.resize(first);
      out.push_back(object);
    }
  } else if (step.kind == Step::Kind::kDescendants) {
    for (int i = 0; i < document[node].size; ++i) out.push_back(node + i);
  } else if (step.kind == Step::Kind::kFilter && kind == Kind::kObject) {
    if (Holds(step.filter[0], document, node)) out.push_back(node);
  } else if (step.kind == Step::Kind::kAll || step.kind == Step::Kind::kLength ||
             kind == Kind::kArray) {
    document.AppendChildren(node, out);
    if (step.kind == Step::Kind::kLength) {
      const int length = document.AddNumber(static_cast<int64_t>(out.size() - first));
      out.resize(first);
      out.push_back(length);
    } else if (step.kind == Step::Kind::kFilter) {
      const auto fails = [&](int child) { return !Holds(step.filter[0], document, child); };
      out.erase(std::remove_if(out.begin() + first, out.end(), fails), out.end());
    } else if (step.kind != Step::Kind::kAll) {
      PickElements(step, out, first);
    }
  }
}

bool MayMatchMany(const Step& step, bool is_last) {
  if (step.kind == Step::Kind::kMembers) return step.keys.size() > 1 && !is_last;
  if (step.kind == Step::Kind::kIndexes) return step.numbers.size() > 1;
  return step.kind != Step::Kind::kLength;
}

// A path fails only where it misses before its first step that may match many values.
std::optional<int> Follow(const std::vector<Step>& steps, JsonDocument& document, int start,
                          std::vector<int>& matches, std::vector<int>& next) {
  constexpr size_t kMaxMatches = 10'000'000;
  bool is_many = false;
  matches.assign(1, start);
  for (const Step& step : steps) {
    const bool is_last = &step == &steps.back();
    const bool wants_array = step.kind == Step::Kind::kSlice || step.kind == Step::Kind::kIndexes;
    if (!is_many && wants_array && document[matches[0]].kind != Kind::kArray) return std::nullopt;
    next.clear();
    for (const int node : matches) {
      Apply(step, is_last, document, node, next);
      if (next.size() > kMaxMatches) throw DataError("A JSON path matches too many values.");
    }
    matches.swap(next);
    is_many = is_many || MayMatchMany(step, is_last);
    if (matches.empty() && !is_many) return std::nullopt;
  }
  return is_many ? document.AddContainer(Kind::kArray, matches) : matches[0];
}

std::optional<JsonNode> ValueOf(const Operand& operand, JsonDocument& document, int node) {
  if (operand.literal) return JsonNode{.kind = *operand.literal, .text = operand.text};
  std::vector<int> matches;
  std::vector<int> next;
  const int start = operand.from_root ? JsonDocument::kRoot : node;
  const std::optional<int> found = Follow(operand.steps, document, start, matches, next);
  return found ? std::optional(document[*found]) : std::nullopt;
}

bool Holds(const Condition& condition, JsonDocument& document, int node) {
  const std::string_view name = condition.name;
  const auto holds = [&](const Condition& part) { return Holds(part, document, node); };
  if (name == "&&") return std::ranges::all_of(condition.parts, holds);
  if (name == "||") return std::ranges::any_of(condition.parts, holds);
  if (name == "!") return !holds(condition.parts[0]);
  const std::optional<JsonNode> left = ValueOf(condition.operands[0], document, node);
  if (name.empty()) return left.has_value();
  const std::optional<JsonNode> right = ValueOf(condition.operands[1], document, node);
  if (!left || !right || left->kind != right->kind || !left->is_scalar()) return name == "!=";
  const std::partial_ordering order =
      left->kind == Kind::kNumber
          ? ParseFloating<double>(left->text) <=> ParseFloating<double>(right->text)
          : left->text <=> right->text;
  if (name == "!=") return order != 0;
  return order == 0 ? name.ends_with('=') : name.starts_with(order < 0 ? '<' : '>');
}

}  // namespace

JsonPath::JsonPath(std::string_view text) {
  PathParser parser(text);
  is_lax_ = !parser.SkipMode("strict ") && parser.SkipMode("lax ");
  steps_ = parser.Whole();
}

std::optional<int> JsonPath::Find(JsonDocument& document) {
  return Follow(steps_, document, JsonDocument::kRoot, matches_, next_matches_);
}

}  // namespace moulin
