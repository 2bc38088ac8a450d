#include "formats/avro/avro_block.h"
#include "formats/avro/avro_encoder.h"
#include "formats/avro/avro_file.h"

namespace moulin {
namespace {

constexpr size_t kBlockBytes = 256 << 10;

class AvroFileWriter final : public FileWriter {
 public:
  AvroFileWriter(std::unique_ptr<OutputFile> file, const Schema& columns,
                 const std::string& schema_json, std::string codec)
      : file_(std::move(file)),
        encoder_(AvroSchema::Parse(schema_json), columns),
        codec_(std::move(codec)),
        sync_marker_(kAvroSyncBytes, '\0') {
    Store(sync_marker_.data(), HashBytes(schema_json));
    Store(sync_marker_.data() + sizeof(uint64_t), HashBytes(sync_marker_));
    Append(MakeAvroHeader({{"avro.schema", schema_json}, {"avro.codec", codec_}}, sync_marker_));
  }

  void Write(const Batch& batch) override {
    const Column rows = Column::Struct(batch.rows, batch.columns);
    for (int row = 0; row < batch.rows; ++row) {
      encoder_.Append(rows, row, block_);
      ++block_records_;
      if (block_.view().size() >= kBlockBytes) EndBlock();
    }
  }
  int64_t size_bytes() const override { return written_bytes_ + buffered_bytes(); }
  int64_t buffered_bytes() const override { return std::ssize(block_.view()); }
  void Flush() override {
    EndBlock();
    block_.Finish();
  }
  void Close() override {
    EndBlock();
    file_->Close();
  }

 private:
  void EndBlock() {
    if (block_records_ == 0) return;
    ByteWriter framed;
    framed.Int(block_records_).Bytes(CompressAvroBlock(codec_, block_.view())).Raw(sync_marker_);
    Append(framed.view());
    block_.Clear();
    block_records_ = 0;
  }

  void Append(std::string_view bytes) {
    file_->Append(bytes);
    written_bytes_ += std::ssize(bytes);
  }

  std::unique_ptr<OutputFile> file_;
  AvroEncoder encoder_;
  std::string codec_;
  std::string sync_marker_;
  ByteWriter block_;
  int64_t block_records_ = 0;
  int64_t written_bytes_ = 0;
};

}  // namespace

std::unique_ptr<FileWriter> CreateAvro(std::unique_ptr<OutputFile> file, const Schema& columns,
                                       const std::string& schema_json, std::string codec) {
  return std::make_unique<AvroFileWriter>(std::move(file), columns, schema_json, std::move(codec));
}

}  // namespace moulin
