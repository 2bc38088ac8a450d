#include "formats/raw/raw_format.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/error.h"
#include "base/utf8.h"
#include "formats/text/bad_text.h"
#include "formats/text/text_file.h"

namespace moulin {
namespace {

const Option<std::string> kCharset({
    .key = "raw.charset",
    .default_text = "UTF-8",
    .description = "The encoding of a string column.",
    .choices = {"utf-8", "utf8", "iso-8859-1", "latin1"},
});
const Option<std::string> kEndianness({
    .key = "raw.endianness",
    .default_text = "big-endian",
    .description = "The byte order of a number column.",
    .choices = {"big-endian", "little-endian"},
});

struct RawColumn {
  RawColumn(const Schema& schema, const OptionMap& options)
      : is_big_endian(kEndianness.Get(options) == "big-endian") {
    if (schema.size() != 1) {
      throw UserError("The raw format needs exactly one physical column, but the table has {}.",
                      schema.size());
    }
    name = schema[0].name;
    type = schema[0].type;
    if (!type.IsString() && !type.IsBinary() && !type.IsInteger() && !type.IsFloating() &&
        !type.Is(TypeId::kBoolean)) {
      throw UserError("'{}' is of type {}, which the raw format can't hold.", name, type);
    }
    is_latin1 = type.IsString() && !kCharset.Get(options).starts_with("utf");
  }

  bool is_utf8() const { return type.IsString() && !is_latin1; }

  std::string name;
  Type type;
  bool is_big_endian;
  bool is_latin1 = false;
};

class RawDecoder final : public RecordDecoder {
 public:
  RawDecoder(RawColumn column, bool is_wanted)
      : column_(std::move(column)), is_wanted_(is_wanted), values_(column_.type) {}

  std::optional<BadRecord> Decode(Records records) override {
    for (const std::string_view record : records) {
      if (values_.layout() != Layout::kBytes) {
        if (std::optional<BadRecord> bad = ReadNumber(record)) return bad;
      } else if (column_.is_latin1) {
        text_.clear();
        for (const char byte : record) AppendUtf8(static_cast<uint8_t>(byte), text_);
        values_.AppendBytes(text_);
      } else if (const char* invalid = column_.is_utf8() ? FindInvalidUtf8(record) : nullptr) {
        return BadRecord{invalid, "The text is not valid UTF-8. Set 'raw.charset', or use BYTES."};
      } else {
        values_.AppendBytes(record);
      }
      origins_.push_back(record.data());
    }
    return std::nullopt;
  }

  const std::vector<const char*>& origins() const override { return origins_; }

  Batch Finish() override {
    origins_.clear();
    Batch batch{.rows = values_.size()};
    batch.columns.assign(is_wanted_ ? 1 : 0, values_.Finish());
    return batch;
  }

 private:
  std::optional<BadRecord> ReadNumber(std::string_view record) {
    const size_t width = std::max(WidthOf(values_.layout()), 1);
    if (record.size() != width) {
      return BadRecord{record.data(), fmt::format("'{}' takes {} bytes, but the record has {}.",
                                                  column_.name, width, record.size())};
    }
    std::array<char, sizeof(Int128)> bytes{};
    std::ranges::copy(record, bytes.begin());
    if (column_.is_big_endian) std::reverse(bytes.begin(), bytes.begin() + width);
    if (values_.layout() == Layout::kBits) {
      values_.Append(bytes[0] != 0);
    } else {
      VisitNumber(values_.layout(), [&]<typename T>(T) { values_.Append(Load<T>(bytes.data())); });
    }
    return std::nullopt;
  }

  RawColumn column_;
  bool is_wanted_;
  ColumnBuilder values_;
  std::vector<const char*> origins_;
  std::string text_;
};

class RawEncoder final : public RecordEncoder {
 public:
  explicit RawEncoder(RawColumn column) : column_(std::move(column)) {}

  void Encode(const Batch& batch, std::string& out) override {
    const Column& values = batch.columns[0];
    const int width = WidthOf(values.layout());
    for (int row = 0; row < batch.rows; ++row) {
      if (values.IsNull(row)) {
        throw DataError("'{}' is null, which a raw file can't hold.", column_.name);
      }
      if (values.layout() == Layout::kBits) {
        out += static_cast<char>(values.At<bool>(row));
      } else if (width > 0) {
        out.append(values.values<char>() + static_cast<size_t>(row) * width, width);
        if (column_.is_big_endian) std::reverse(out.end() - width, out.end());
      } else if (column_.is_latin1) {
        AppendLatin1(out, values.BytesAt(row));
      } else {
        out += values.BytesAt(row);
      }
      EndRecord(out);
    }
  }

 private:
  void AppendLatin1(std::string& out, std::string_view text) const {
    for (size_t i = 0; i < text.size(); ++i) {
      const auto lead = static_cast<uint8_t>(text[i]);
      if (lead > 0xC3 || (lead >= 0x80 && i + 1 == text.size())) {
        throw DataError("The value {} of '{}' is not ISO-8859-1.", Excerpt(text), column_.name);
      }
      out += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++i] & 0x3F));
    }
  }

  RawColumn column_;
};

std::shared_ptr<const InputFormat> MakeInput(const ReadRequest& request) {
  const RawColumn column(request.stored, request.options);
  const bool is_wanted = !request.wanted.empty();
  return TextInput([=] { return std::make_unique<RawDecoder>(column, is_wanted); },
                   {.splits_at_lines = true, .is_utf8 = column.is_utf8()});
}

std::unique_ptr<RecordDecoder> MakeMessageDecoder(const ReadRequest& request) {
  return std::make_unique<RawDecoder>(RawColumn(request.stored, request.options),
                                      !request.wanted.empty());
}

std::unique_ptr<RecordEncoder> MakeMessageEncoder(const Schema& schema, const OptionMap& options) {
  return std::make_unique<RawEncoder>(RawColumn(schema, options));
}

OutputFormat MakeOutput(const Schema& schema, const OptionMap& options) {
  const RawColumn column(schema, options);
  return TextOutput([=] { return std::make_unique<RawEncoder>(column); });
}

}  // namespace

Format RawFormat() {
  return {.name = "raw",
          .description = "Each line is the value of the table's one column.",
          .options = {&kCharset, &kEndianness},
          .make_input = MakeInput,
          .make_output = MakeOutput,
          .make_decoder = MakeMessageDecoder,
          .make_encoder = MakeMessageEncoder,
          .has_null_message = true};
}

}  // namespace moulin
