#include "formats/avro/avro_decoder.h"

#include <algorithm>

#include "base/error.h"
#include "data/decimal_bytes.h"
#include "formats/stored_field.h"

namespace moulin {

// Reads one value of the writer's schema.
struct AvroDecoder::Step {
  enum class Action : uint8_t {
    kSkip,
    kRefuse,
    kNull,
    kConstant,
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kBytes,
    kDecimal,
    kSymbol,
    kRecord,
    kUnion,
    kArray,
    kMap,
  };

  Action action;
  const AvroSchema* schema = nullptr;
  ColumnBuilder* builder = nullptr;
  std::vector<Step> children;
  std::optional<ScalarImport> import;
  Column constant;
  std::string path;
  std::string refusal;
};

namespace {

using Step = AvroDecoder::Step;
using Action = Step::Action;
using Kind = AvroSchema::Kind;
using Meaning = AvroSchema::Meaning;
using Stored = StoredScalar::Kind;

// Any int or long can be read as its number. One with no logical type is a time as Flink reads it.
StoredScalar DescribeInteger(const AvroSchema& schema, const Type& wanted) {
  if (wanted.IsNumeric() || wanted.IsInterval()) return {Stored::kInteger};
  if (schema.meaning == Meaning::kDate) return {Stored::kDate};
  if (schema.meaning == Meaning::kTime) return {Stored::kTime, schema.scale};
  if (schema.meaning == Meaning::kTimestamp) return {Stored::kTimestamp, schema.scale};
  if (wanted.Is(TypeId::kDate)) return {Stored::kDate};
  return {wanted.Is(TypeId::kTime) ? Stored::kTime : Stored::kTimestamp, 3};
}

std::pair<Action, StoredScalar> DescribeScalar(const AvroSchema& schema, const Type& wanted) {
  if (schema.meaning == Meaning::kEnum) return {Action::kSymbol, {Stored::kBytes}};
  if (schema.meaning == Meaning::kDecimal && !wanted.IsBinary()) {
    return {Action::kDecimal, {Stored::kDecimal, schema.scale}};
  }
  switch (schema.kind) {
    case Kind::kBoolean:
      return {Action::kBoolean, {Stored::kBoolean}};
    case Kind::kLong:
      return {Action::kInteger, DescribeInteger(schema, wanted)};
    case Kind::kFloat:
      return {Action::kFloat, {Stored::kFloat}};
    case Kind::kDouble:
      return {Action::kDouble, {Stored::kDouble}};
    default:
      return {Action::kBytes, {Stored::kBytes}};
  }
}

// Where a value goes.
struct Target {
  const ParquetField& field;
  ColumnBuilder& builder;
  std::string path;
  bool must_be_exact;

  Target Child(size_t index, ColumnBuilder& child_builder) const {
    const ParquetField& child = field.children[index];
    std::string child_path = path + "[]";
    if (field.type.Is(TypeId::kRow)) child_path = path + (path.empty() ? "" : ".") + child.name;
    return {child, child_builder, child_path, must_be_exact || child.must_be_exact};
  }
  Step Do(Action action, const AvroSchema* schema) const {
    return {.action = action, .schema = schema, .builder = &builder, .path = path};
  }
  Step Refuse(std::string reason) const {
    return {.action = Action::kRefuse, .path = path, .refusal = std::move(reason)};
  }
  Step Mismatch(const AvroSchema& schema) const {
    if (path.empty()) return Refuse(fmt::format("Expected a record, but found {}.", schema.name));
    return Refuse(
        fmt::format("Avro's {} can't be read as {}.", schema.name, field.type.Nullable()));
  }
};

Error Within(const Error& error, const Step& step) {
  return step.path.empty() ? error : error.Within(fmt::format("field '{}'", step.path));
}

Step Compile(const AvroSchema& schema, const Target& target);

// A value that is refused refuses what holds it, so that a mismatch shows before any record.
Step Holding(Step step) {
  const auto refused = std::ranges::find(step.children, Action::kRefuse, &Step::action);
  return std::move(refused == step.children.end() ? step : *refused);
}

Step CompileAbsent(const Target& target) {
  if (target.field.if_missing) {
    Step step = target.Do(Action::kConstant, nullptr);
    step.constant = *target.field.if_missing;
    return step;
  }
  if (target.field.type.nullable()) return target.Do(Action::kNull, nullptr);
  return target.Refuse("It is missing, but is declared NOT NULL.");
}

Step CompileRecord(const AvroSchema& schema, const Target& target) {
  Step step = target.Do(Action::kRecord, &schema);
  std::vector<StoredName> names;
  for (const AvroSchema::Member& member : schema.members) {
    names.push_back({member.name, member.field_id});
    step.children.push_back({.action = Action::kSkip, .schema = member.schema.get()});
  }
  for (size_t i = 0; i < target.field.children.size(); ++i) {
    const Target child = target.Child(i, target.builder.field(i));
    const std::optional<size_t> found = FindStoredField(child.field, names);
    if (!found) {
      step.children.push_back(CompileAbsent(child));
    } else if (step.children[*found].action == Action::kSkip) {
      step.children[*found] = Compile(*schema.members[*found].schema, child);
    } else {
      return child.Refuse(fmt::format("Another column reads '{}' too.", names[*found].name));
    }
  }
  return Holding(std::move(step));
}

// A branch that can't be read is only an error in a record that takes it.
Step CompileUnion(const AvroSchema& schema, const Target& target) {
  Step step = target.Do(Action::kUnion, &schema);
  std::optional<size_t> refused;
  bool has_value = false;
  for (const AvroSchema::Member& branch : schema.members) {
    step.children.push_back(Compile(*branch.schema, target));
    if (branch.schema->kind == Kind::kNull) continue;
    if (step.children.back().action == Action::kRefuse) {
      refused = step.children.size() - 1;
    } else {
      has_value = true;
    }
  }
  return std::move(refused && !has_value ? step.children[*refused] : step);
}

Step CompileList(const AvroSchema& schema, const Target& target) {
  const AvroSchema& item = *schema.members[0].schema;
  const Type& type = target.field.type;
  ColumnBuilder& items = target.builder.items();
  Step step = target.Do(schema.kind == Kind::kMap ? Action::kMap : Action::kArray, &schema);
  if (type.Is(TypeId::kArray)) {
    if (schema.kind == Kind::kMap) return target.Mismatch(schema);
    step.children.push_back(Compile(item, target.Child(0, items)));
    return Holding(std::move(step));
  }
  // A map's entries and an array of pairs are encoded alike.
  static const AvroSchema kKey{.kind = Kind::kBytes, .name = "string"};
  const bool is_pairs = schema.kind == Kind::kArray;
  if (is_pairs && (item.kind != Kind::kRecord || item.members.size() != 2)) {
    return target.Mismatch(schema);
  }
  step.action = Action::kMap;
  step.children.push_back(
      Compile(is_pairs ? *item.members[0].schema : kKey, target.Child(0, items.field(0))));
  step.children.push_back(
      Compile(is_pairs ? *item.members[1].schema : item, target.Child(1, items.field(1))));
  return Holding(std::move(step));
}

Step Compile(const AvroSchema& schema, const Target& target) {
  const Type& type = target.field.type;
  switch (schema.kind) {
    case Kind::kNull:
      if (type.nullable()) return target.Do(Action::kNull, &schema);
      if (target.path.empty()) return target.Mismatch(schema);
      return target.Refuse("It is null, but is declared NOT NULL.");
    case Kind::kUnion:
      return CompileUnion(schema, target);
    case Kind::kRecord:
      return type.Is(TypeId::kRow) ? CompileRecord(schema, target) : target.Mismatch(schema);
    case Kind::kArray:
    case Kind::kMap:
      return type.layout() == Layout::kList ? CompileList(schema, target) : target.Mismatch(schema);
    default:
      const auto [action, stored] = DescribeScalar(schema, type);
      Step step = target.Do(action, &schema);
      step.import = ScalarImport::Make(stored, type, target.must_be_exact);
      return step.import ? std::move(step) : target.Mismatch(schema);
  }
}

// One record on its way into the columns.
class Run {
 public:
  explicit Run(AvroCursor& cursor) : cursor_(cursor) {}

  const Step& current() const { return *current_; }

  void Read(const Step& any) {
    const Step* chosen = &any;
    while (chosen->action == Action::kUnion) {
      current_ = chosen;
      chosen = &chosen->children[cursor_.Choice(chosen->children.size())];
    }
    const Step& step = *(current_ = chosen);
    switch (step.action) {
      case Action::kSkip:
        return cursor_.Skip(*step.schema);
      case Action::kNull:
        return step.builder->AppendNull();
      case Action::kConstant:
        return step.builder->AppendRow(step.constant, 0);
      case Action::kBoolean:
        return step.builder->Append(cursor_.Boolean());
      case Action::kInteger:
        return step.import->AppendInteger(cursor_.Long(), *step.builder);
      case Action::kFloat:
        return step.import->AppendReal(cursor_.Floating<float>(), *step.builder);
      case Action::kDouble:
        return step.import->AppendReal(cursor_.Floating<double>(), *step.builder);
      case Action::kBytes:
        return step.import->AppendBytes(ReadBytes(*step.schema), *step.builder);
      case Action::kDecimal:
        return step.import->AppendDecimal(ReadDecimal(*step.schema), *step.builder);
      case Action::kSymbol: {
        const std::vector<std::string>& symbols = step.schema->symbols;
        return step.builder->AppendBytes(symbols[cursor_.Choice(symbols.size())]);
      }
      case Action::kRecord:
        for (const Step& field : step.children) Read(field);
        return step.builder->EndStruct();
      case Action::kArray:
      case Action::kMap:
        cursor_.ReadItems([&] {
          for (const Step& part : step.children) Read(part);
          if (step.action == Action::kMap) step.builder->items().EndStruct();
        });
        return step.builder->EndList();
      default:
        throw DataError("{}", step.refusal);
    }
  }

 private:
  std::string_view ReadBytes(const AvroSchema& schema) {
    return schema.kind == Kind::kFixed ? cursor_.Raw(schema.fixed_size) : cursor_.Bytes();
  }

  Int128 ReadDecimal(const AvroSchema& schema) {
    const std::string_view bytes = ReadBytes(schema);
    const Int128 unscaled = DecimalFromBytes(bytes);
    if (bytes.size() > sizeof unscaled &&
        bytes.find_first_not_of(unscaled < 0 ? '\xFF' : '\0') < bytes.size() - sizeof unscaled) {
      throw DataError("The stored decimal has over {} digits.", Type::kMaxDecimalPrecision);
    }
    return unscaled;
  }

  AvroCursor& cursor_;
  const Step* current_ = nullptr;
};

}  // namespace

AvroDecoder::AvroDecoder(std::shared_ptr<const AvroSchema> schema, const ParquetFields& wanted,
                         ColumnBuilder& rows)
    : schema_(std::move(schema)) {
  const ParquetField row{.type = RowTypeOf(wanted), .children = wanted};
  root_ = std::make_unique<Step>(Compile(*schema_, {row, rows, "", false}));
  if (root_->action == Action::kRefuse) throw Within(DataError("{}", root_->refusal), *root_);
}

AvroDecoder::~AvroDecoder() = default;

Type AvroDecoder::RowTypeOf(const ParquetFields& wanted) {
  Schema fields;
  for (const ParquetField& field : wanted) fields.push_back({field.name, field.type});
  return Type::Row(fields).NotNull();
}

void AvroDecoder::Read(AvroCursor& cursor) {
  Run run(cursor);
  try {
    run.Read(*root_);
  } catch (const Error& error) {
    throw Within(error, run.current());
  }
}

}  // namespace moulin
