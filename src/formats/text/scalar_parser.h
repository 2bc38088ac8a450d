#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/column_builder.h"
#include "data/type.h"

namespace moulin {

// The spellings that a text alone can't settle.
struct TextSpelling {
  enum class DateOrder : uint8_t { kYearFirst, kDayFirst, kMonthFirst };

  DateOrder date_order = DateOrder::kYearFirst;
  bool has_decimal_comma = false;
  // The options that set those, for messages. Empty where there is none.
  std::string date_order_option;
  std::string decimal_separator_option;
};

// Reads one column's values as text formats spell them.
class ScalarParser {
 public:
  // `name` is for messages. A type that has no text form is the user's mistake.
  ScalarParser(std::string name, Type type, TextSpelling spelling = {});

  // Appends the value. If the text is not one, it appends nothing and returns false.
  bool Parse(std::string_view text, ColumnBuilder& builder) {
    if (!type_.IsString()) return ParseTyped(text, builder);
    builder.AppendBytes(text);
    return true;
  }
  // Why Parse refused `text`.
  std::string Complaint(std::string_view text) const;

 private:
  bool ParseTyped(std::string_view text, ColumnBuilder& builder);
  bool ParseTrimmed(std::string_view text, ColumnBuilder& builder);
  bool ParseTimestamp(std::string_view text, ColumnBuilder& builder);
  bool ParseWithComma(std::string_view text, ColumnBuilder& builder);
  bool ParseOtherDate(std::string_view text, ColumnBuilder& builder);
  std::string Advice(std::string_view text) const;
  // For the values that Flink changes without a word.
  void NoticeOnce(std::string_view text, std::string_view outcome);

  // "2026-03-02 07:59:30", which neighbouring rows tend to share.
  static constexpr size_t kSecondLength = 19;

  std::string name_;
  Type type_;
  TextSpelling spelling_;
  std::string decoded_;
  bool has_noticed_ = false;
  char last_second_text_[kSecondLength] = {};
  std::optional<int64_t> last_second_;
};

}  // namespace moulin
