#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/column_builder.h"
#include "data/type.h"

namespace moulin {

// Reads one column's values as text formats spell them.
class ScalarParser {
 public:
  // `name` is for messages. A type that has no text form is the user's mistake.
  ScalarParser(std::string name, Type type);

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
  // For the values that Flink changes without a word.
  void NoticeOnce(std::string_view text, std::string_view outcome);

  // "2026-03-02 07:59:30", which neighbouring rows tend to share.
  static constexpr size_t kSecondLength = 19;

  std::string name_;
  Type type_;
  std::string decoded_;
  bool has_noticed_ = false;
  char last_second_text_[kSecondLength] = {};
  std::optional<int64_t> last_second_;
};

}  // namespace moulin
