// What Iceberg asks of these readers. tests/e2e checks the files against other libraries.

#include <orc/OrcFile.hh>

#include "formats/avro/avro_container.h"
#include "formats/avro/avro_file.h"
#include "formats/format_fixture.h"
#include "formats/orc/orc_file.h"
#include "formats/stored_field.h"

namespace moulin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using List = Value::List;

// Numbers the fields depth first.
void GiveIds(ParquetFields& fields, std::vector<int>& ids) {
  for (ParquetField& field : fields) {
    field.id = ids.front();
    ids.erase(ids.begin());
    GiveIds(field.children, ids);
  }
}

ParquetFields WithIds(std::string_view columns, std::vector<int> ids) {
  ParquetFields fields = FieldsOf(SchemaOf(columns));
  GiveIds(fields, ids);
  return fields;
}

class AvroOrcTest : public FormatTest, public testing::WithParamInterface<std::string> {
 protected:
  AvroOrcTest() : FormatTest(GetParam()) {}

  std::unique_ptr<FileReader> Open(const FileSlice& slice, const ParquetFields& wanted) {
    return (GetParam() == "avro" ? OpenAvro : OpenOrc)(Storage::Local(), slice, wanted);
  }

  Lines ReadFields(const ParquetFields& wanted) {
    Schema schema;
    for (const ParquetField& field : wanted) schema.push_back({field.name, field.type});
    return Drain(*Open({path_}, wanted), schema);
  }

  std::string ErrorOf(const ParquetFields& wanted) {
    try {
      ReadFields(wanted);
    } catch (const Error& error) {
      return error.message();
    }
    return "no error";
  }

  // One row: n (1) = 7, r (2) = (a (3) = 0.5, t (4) = 00:00:01.000002), m (5) = {3: 4}.
  void WriteAsIceberg() {
    if (GetParam() == "orc") return WriteIcebergOrc();
    AvroWriter writer(R"({"type": "record", "name": "table", "fields": [
      {"name": "n", "field-id": 1, "type": "int"},
      {"name": "r", "field-id": 2, "type": ["null", {"type": "record", "name": "r2", "fields": [
        {"name": "a", "field-id": 3, "type": "float"},
        {"name": "t", "field-id": 4, "type": {"type": "long", "logicalType": "time-micros"}}]}]},
      {"name": "m", "field-id": 5, "type": {"type": "array", "logicalType": "map", "items": {
        "type": "record", "name": "k6_v7", "fields": [
          {"name": "key", "field-id": 6, "type": "int"},
          {"name": "value", "field-id": 7, "type": ["null", "int"]}]}}}]})",
                      {});
    writer.Add(Value(List{Value(7), Value(List{Value(0.5), Value(1'000'002)}),
                          Value(List{Value(List{Value(3), Value(4)})})}));
    Storage::Local().WriteAll(path_, writer.Finish());
  }

  void WriteIcebergOrc() {
    const auto type =
        orc::Type::buildTypeFromString("struct<n:int,r:struct<a:float,t:bigint>,m:map<int,int>>");
    type->getColumnId();
    const auto column = [&](int id) { return const_cast<orc::Type*>(type->getTypeByColumnId(id)); };
    for (int id = 1; id <= 7; ++id) column(id)->setAttribute("iceberg.id", std::to_string(id));
    column(4)->setAttribute("iceberg.long-type", "TIME");
    const auto file = orc::writeLocalFile(path_);
    const auto writer = orc::createWriter(*type, file.get(), {});
    const auto rows = writer->createRowBatch(1);
    const auto set = [](orc::ColumnVectorBatch* vector, int64_t value) {
      dynamic_cast<orc::LongVectorBatch&>(*vector).data[0] = value;
    };
    const auto& fields = dynamic_cast<orc::StructVectorBatch&>(*rows).fields;
    const auto& inner = dynamic_cast<orc::StructVectorBatch&>(*fields[1]).fields;
    auto& map = dynamic_cast<orc::MapVectorBatch&>(*fields[2]);
    set(fields[0], 7);
    dynamic_cast<orc::DoubleVectorBatch&>(*inner[0]).data[0] = 0.5;
    set(inner[1], 1'000'002);
    map.offsets[0] = 0;
    map.offsets[1] = 1;
    set(map.keys.get(), 3);
    set(map.elements.get(), 4);
    rows->numElements = 1;
    writer->add(*rows);
    writer->close();
  }
};

TEST_P(AvroOrcTest, FindsRenamedFieldsByIdAndWidensThem) {
  WriteAsIceberg();
  EXPECT_THAT(ReadFields(WithIds("n MAP<BIGINT, BIGINT>, q ROW<b TIME(3), t DOUBLE, a INT>, "
                                 "m BIGINT, r INT",
                                 {5, 6, 7, 2, 4, 3, 8, 1, 9})),
              ElementsAre("[(3 4)]|(00:00:01 0.5 ~)|7|~"));
  EXPECT_THAT(ReadFields(WithIds("r ROW<added INT>", {2, 8})), ElementsAre("(~)"));
  EXPECT_THAT(ReadFields({}), ElementsAre(""));
}

TEST_P(AvroOrcTest, RefusesWhatMustExistOrBeExact) {
  WriteAsIceberg();
  ParquetFields wanted = WithIds("r ROW<t TIME(3), added INT>", {2, 4, 8});
  wanted[0].must_be_exact = true;
  EXPECT_THAT(ErrorOf(wanted), HasSubstr("finer than a millisecond"));
  wanted[0].children[1].must_exist = true;
  EXPECT_EQ(ErrorOf(wanted), path_ + ": The file lacks the column 'added'.");
  EXPECT_THAT(ErrorOf(WithIds("n STRING", {1})), HasSubstr("can't be read as STRING"));
}

TEST_P(AvroOrcTest, UsesMappedNamesAndDefaults) {
  WriteJsonRows("old INT, r ROW<a INT>", R"([{"old":1,"r":{"a":2}},{}])");
  ParquetFields wanted = WithIds("n INT, r ROW<a INT, b INT>, old INT", {1, 2, 3, 4, 5});
  EXPECT_THAT(ErrorOf(wanted), HasSubstr("no name mapping"));
  wanted[2].mapped_names = {"gone"};
  wanted[1].children[1].mapped_names = {"b"};
  wanted[0].mapped_names = {"older", "old"};
  wanted[1].mapped_names = {"r"};
  wanted[1].children[0].mapped_names = {"a"};
  wanted[1].children[1].if_missing = Repeat(Type::Int(), Value(8), 1);
  wanted[2].if_missing = Repeat(Type::Int(), Value(9), 1);
  EXPECT_THAT(ReadFields(wanted), ElementsAre("1|(2 8)|9", "~|~|9"));
}

TEST_P(AvroOrcTest, RefusesANullOrAValueThatTheColumnCannotHold) {
  WriteJsonRows("n INT, r ROW<a INT>", R"([{"n":300,"r":{"a":2}},{}])");
  EXPECT_THAT(ErrorOf(FieldsOf(SchemaOf("n INT NOT NULL"))), HasSubstr("declared NOT NULL"));
  EXPECT_THAT(ErrorOf(FieldsOf(SchemaOf("x INT NOT NULL"))), HasSubstr("declared NOT NULL"));
  EXPECT_THAT(ErrorOf(FieldsOf(SchemaOf("n TINYINT"))), HasSubstr("300 is out of range"));
  EXPECT_THAT(ReadFields(FieldsOf(SchemaOf("r ROW<a INT NOT NULL>"))), ElementsAre("(2)", "~"));
}

TEST_P(AvroOrcTest, PositionsAreRowsOfTheFileInAnySliceAndAfterResuming) {
  const Schema schema = SchemaOf("n BIGINT");
  const auto writer = format_->make_output(schema, {})(Storage::Local().Create(path_));
  int64_t written = 0;
  for (int part = 0; part < 9; ++part) {
    ColumnBuilder numbers(Type::BigInt());
    for (int i = 0; i < 100 + part; ++i) numbers.Append(written++);
    writer->Write({.rows = numbers.size(), .columns = {numbers.Finish()}});
    writer->Flush();
  }
  writer->Close();
  const int64_t size = Storage::Local().Stat(path_)->size;
  for (const bool resumes : {false, true}) {
    int64_t next = 0;
    int slices_with_rows = 0;
    for (FileSlice slice : CutIntoSlices(path_, size, size / 5)) {
      auto reader = Open(slice, FieldsOf(schema));
      while (const std::optional<Batch> batch = reader->Next(37)) {
        for (int row = 0; row < batch->rows; ++row) {
          ASSERT_EQ(batch->columns[0].At<int64_t>(row), next++);
        }
        ASSERT_EQ(reader->position().offset, next);
        slice.resume_at = reader->position();
        if (resumes) reader = Open(slice, FieldsOf(schema));
      }
      slices_with_rows += slice.resume_at ? 1 : 0;
    }
    EXPECT_EQ(next, written);
    EXPECT_GE(slices_with_rows, 4);
  }
}

INSTANTIATE_TEST_SUITE_P(, AvroOrcTest, testing::Values("avro", "orc"));

}  // namespace
}  // namespace moulin
