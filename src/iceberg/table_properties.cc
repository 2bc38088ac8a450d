#include "iceberg/table_properties.h"

#include "formats/parquet/parquet_file.h"

namespace moulin::iceberg {

const Option<std::string> kFileFormat({
    .key = "write-format",
    .default_text = "parquet",
    .description = "The format of new data files.",
    .aliases = {"write.format.default"},
});
const Option<ByteSize> kTargetFileSize({
    .key = "target-file-size-bytes",
    .default_text = "512 mb",
    .description = "Start another data file once one is this large.",
    .aliases = {"write.target-file-size-bytes"},
    .minimum = 1,
});
const Option<std::string> kCompressionCodec({
    .key = "compression-codec",
    .default_text = "zstd",
    .description = "The codec of new data files.",
    .choices = ParquetSettings::CodecNames(),
    .aliases = {"write.parquet.compression-codec"},
});
const Option<int64_t> kCompressionLevel({
    .key = "compression-level",
    .description = "The codec's level, where it has levels. For zstd the default is 1.",
    .aliases = {"write.parquet.compression-level"},
});
const Option<ByteSize> kRowGroupSize({
    .key = "write.parquet.row-group-size-bytes",
    .default_text = "32 mb",
    .description = "The largest row group. The memory budget may end one sooner.",
    .minimum = 1,
});
const Option<ByteSize> kPageSize({
    .key = "write.parquet.page-size-bytes",
    .default_text = "1 mb",
    .description = "The size of a page before compression.",
    .minimum = 1,
});
const Option<std::string> kDefaultMetrics({
    .key = "write.metadata.metrics.default",
    .default_text = "truncate(16)",
    .description = "The column statistics kept for each file: none, counts, truncate(N) or full.",
});
const Option<std::string> kColumnMetrics({
    .key = "write.metadata.metrics.column.*",
    .description = "The statistics kept for one column, in place of the default.",
});
const Option<std::string> kDataPath({
    .key = "write.data.path",
    .description = "The folder for new data files, in place of the table's 'data'.",
});
const Option<std::string> kMetadataPath({
    .key = "write.metadata.path",
    .description = "The folder for new metadata files, in place of the table's 'metadata'.",
});
const Option<int64_t> kPreviousVersions({
    .key = "write.metadata.previous-versions-max",
    .default_text = "100",
    .description = "How many earlier metadata files the table lists.",
});
const Option<bool> kDeleteOldMetadata({
    .key = "write.metadata.delete-after-commit.enabled",
    .default_text = "false",
    .description = "Delete a metadata file when it leaves that list. Moulin sets it on new tables.",
});
const Option<bool> kMergeManifests({
    .key = "commit.manifest-merge.enabled",
    .default_text = "true",
    .description = "Merge small manifests as part of a commit.",
});
const Option<int64_t> kMinCountToMerge({
    .key = "commit.manifest.min-count-to-merge",
    .default_text = "100",
    .description = "How many manifests of a like size make a merge worth while.",
});
const Option<ByteSize> kManifestTargetSize({
    .key = "commit.manifest.target-size-bytes",
    .default_text = "8 mb",
    .description = "The largest manifest that a merge makes.",
    .minimum = 1,
});

OptionSpecs TableProperties() {
  return {&kFileFormat,     &kTargetFileSize,  &kCompressionCodec,  &kCompressionLevel,
          &kRowGroupSize,   &kPageSize,        &kDefaultMetrics,    &kColumnMetrics,
          &kDataPath,       &kMetadataPath,    &kPreviousVersions,  &kDeleteOldMetadata,
          &kMergeManifests, &kMinCountToMerge, &kManifestTargetSize};
}

}  // namespace moulin::iceberg
