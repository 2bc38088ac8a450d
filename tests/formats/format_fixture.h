#pragma once

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "formats/format.h"
#include "support/errors.h"
#include "support/rows_as_text.h"
#include "support/temp_folder.h"

namespace moulin {

// Reads and writes one file in one format.
class FormatTest : public testing::Test {
 protected:
  explicit FormatTest(std::string_view format) : format_(&FindFormat(format)) {}

  std::shared_ptr<const InputFormat> Input(std::string_view columns, std::string_view wanted = {}) {
    return format_->make_input(
        {SchemaOf(columns), SchemaOf(wanted.empty() ? columns : wanted), options_});
  }

  Lines Read(std::string_view columns, std::string_view content, std::string_view wanted = {}) {
    // Truncating a file instead would make some file systems wait for the disk.
    Storage::Local().Remove(path_);
    Storage::Local().Create(path_)->Append(content);
    const auto reader = Input(columns, wanted)->Open(Storage::Local(), {path_});
    return Drain(*reader, SchemaOf(wanted.empty() ? columns : wanted));
  }

  static Lines Drain(FileReader& reader, const Schema& schema) {
    Lines lines;
    while (const std::optional<Batch> batch = reader.Next(1000)) AppendLines(lines, schema, *batch);
    return lines;
  }

  std::string Write(const Schema& schema, const Batch& batch) {
    const auto writer = format_->make_output(schema, options_)(Storage::Local().Create(path_));
    writer->Write(batch);
    writer->Close();
    return Storage::Local().ReadAll(path_);
  }

  std::string WriteJsonRows(std::string_view columns, std::string_view json) {
    return Write(SchemaOf(columns), BatchFromJson(SchemaOf(columns), json));
  }

  TempFolder folder_;
  std::string path_ = folder_ / "data";
  const Format* format_;
  OptionMap options_;
};

}  // namespace moulin
