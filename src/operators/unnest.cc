#include "operators/unnest.h"

namespace moulin {
namespace {

class UnnestOperator final : public Operator {
 public:
  UnnestOperator(const UnnestSpec& spec, const OperatorSetup& setup)
      : spec_(spec),
        type_(setup.inputs[0][spec.collection]),
        batch_rows_(setup.context.batch_rows) {}

  void Push(int /*input*/, Batch batch) override {
    input_ = std::move(batch);
    row_ = 0;
  }

  std::optional<Batch> Pull() override {
    if (row_ == input_.rows) return std::nullopt;
    const Column& collection = input_.columns[spec_.collection];
    RowList rows;
    RowList items;
    ColumnBuilder positions(Type::Int());
    while (row_ < input_.rows && std::ssize(rows) < batch_rows_) {
      if (item_ < ItemCount(collection)) {
        const int item =
            type_.IsNested() ? collection.offsets()[row_] + static_cast<int>(item_) : -1;
        rows.push_back(row_);
        items.push_back(item);
        positions.AppendInteger(++position_);
        const int times =
            type_.Is(TypeId::kMultiset) ? collection.items().children()[1].At<int32_t>(item) : 1;
        if (++copies_ < times) continue;
        copies_ = 0;
        ++item_;
        continue;
      }
      if (position_ == 0 && spec_.outer) {
        rows.push_back(row_);
        items.push_back(-1);
        positions.AppendNull();
      }
      item_ = position_ = 0;
      ++row_;
    }
    Batch output = input_.Select(spec_.kept).Take(rows);
    output.columns.push_back(Take(Items(collection), items));
    output.columns.push_back(positions.Finish());
    return output;
  }

 private:
  int64_t ItemCount(const Column& collection) const {
    if (collection.IsNull(row_)) return 0;
    return type_.IsNested() ? collection.LengthAt(row_) : collection.At<int64_t>(row_);
  }

  const Column& Items(const Column& collection) const {
    if (!type_.IsNested()) return collection;
    return type_.Is(TypeId::kMultiset) ? collection.items().children()[0] : collection.items();
  }

  const UnnestSpec spec_;
  const Type type_;
  const int batch_rows_;
  Batch input_;
  int row_ = 0;
  int64_t item_ = 0;
  int copies_ = 0;
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const UnnestSpec& spec, const OperatorSetup& setup) {
  return std::make_unique<UnnestOperator>(spec, setup);
}

}  // namespace moulin
