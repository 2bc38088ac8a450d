#include "iceberg/puffin.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMagic = "PFA1";

std::string FooterOf(std::string_view payload) {
  const int32_t size_and_flags[] = {static_cast<int32_t>(payload.size()), 0};
  return std::string(kMagic)
      .append(payload)
      .append(reinterpret_cast<const char*>(size_and_flags), sizeof size_and_flags)
      .append(kMagic);
}

}  // namespace

PuffinWriter::PuffinWriter(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {
  Append(kMagic);
}

void PuffinWriter::Append(std::string_view bytes) {
  file_->Append(bytes);
  size_ += std::ssize(bytes);
}

int64_t PuffinWriter::Add(PuffinBlob blob, std::string_view bytes) {
  blob.offset = size_;
  blob.length = std::ssize(bytes);
  Append(bytes);
  return blobs_.emplace_back(std::move(blob)).offset;
}

int64_t PuffinWriter::Close() {
  Json payload = {{"blobs", Json::array()},
                  {"properties", {{"created-by", "Moulin " MOULIN_VERSION}}}};
  for (const PuffinBlob& blob : blobs_) {
    payload["blobs"].push_back({{"type", blob.type},
                                {"fields", blob.fields},
                                {"properties", blob.properties},
                                {"snapshot-id", blob.snapshot_id},
                                {"sequence-number", blob.sequence_number},
                                {"offset", blob.offset},
                                {"length", blob.length}});
  }
  const std::string footer = FooterOf(payload.dump());
  Append(footer);
  file_->Close();
  return std::ssize(footer);
}

std::vector<PuffinBlob> ReadPuffinFooter(const InputFile& file, int64_t footer_bytes) {
  const std::string footer = ReadBlob(file, file.size() - footer_bytes, footer_bytes);
  const size_t frame_bytes = FooterOf("").size();
  std::vector<PuffinBlob> blobs;
  try {
    const Json payload = Json::parse(
        footer.size() < frame_bytes ? ""
                                    : footer.substr(kMagic.size(), footer.size() - frame_bytes));
    for (const Json& blob : payload.at("blobs")) {
      blobs.push_back({blob.at("type"), blob.at("fields"), blob.value("properties", OptionMap()),
                       blob.at("snapshot-id"), blob.at("sequence-number"), blob.at("offset"),
                       blob.at("length")});
    }
  } catch (const Json::exception&) {
    throw CorruptionError("The Puffin file's footer is malformed.");
  }
  return blobs;
}

std::string ReadBlob(const InputFile& file, int64_t offset, int64_t length) {
  if (offset < 0 || length < 0 || length > file.size() - offset)
    throw CorruptionError("The Puffin file is cut short.");
  std::string bytes(length, '\0');
  bytes.resize(file.ReadAt(offset, bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace moulin::iceberg
