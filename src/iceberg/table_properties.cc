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
const Option<ByteSize> kDictionarySize({
    .key = "write.parquet.dict-size-bytes",
    .default_text = "1 mb",
    .description = "The largest dictionary of a column in a row group.",
    .minimum = 1,
});
const Option<bool> kBloomFilter({
    .key = "write.parquet.bloom-filter-enabled.column.*",
    .default_text = "false",
    .description = "Put a Bloom filter of this column in each row group, for other engines.",
});
const Option<double> kBloomFilterFpp({
    .key = "write.parquet.bloom-filter-fpp.column.*",
    .default_text = "0.01",
    .description = "The share of absent values that this column's filter lets through.",
});
const Option<ByteSize> kBloomFilterSize({
    .key = "write.parquet.bloom-filter-max-bytes",
    .default_text = "1 mb",
    .description = "The largest such filter.",
    .minimum = 32,
});
const Option<std::string> kIndexColumns({
    .key = "write.index.columns",
    .default_text = "",
    .description = "Columns, with commas between, to keep an index of. Moulin skips files by it.",
});
const Option<int64_t> kInferredMetricsColumns({
    .key = "write.metadata.metrics.max-inferred-column-defaults",
    .default_text = "100",
    .description = "How many columns have statistics, unless the default below is given.",
    .minimum = 0,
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
    .description = "Merge small manifests after commits.",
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
const Option<bool> kUpsert({
    .key = "upsert-enabled",
    .default_text = "false",
    .description = "Let each row replace any in the table that has its primary key.",
    .aliases = {"write.upsert.enabled"},
});
const Option<std::string> kDistributionMode({
    .key = "distribution-mode",
    .default_text = "none",
    .description = "With 'hash', each partition's rows go to one writer. 'range' is refused.",
    .choices = {"none", "hash", "range"},
    .aliases = {"write.distribution-mode"},
});
const Option<int64_t> kMaxSnapshotAge({
    .key = "history.expire.max-snapshot-age-ms",
    .default_text = "432000000",
    .description = "Expiry keeps the snapshots that are younger than this. The default is 5 days.",
    .minimum = 0,
});
const Option<int64_t> kMinSnapshotsToKeep({
    .key = "history.expire.min-snapshots-to-keep",
    .default_text = "1",
    .description = "Expiry keeps this many snapshots of each branch, however old.",
    .minimum = 1,
});
const Option<int64_t> kMaxRefAge({
    .key = "history.expire.max-ref-age-ms",
    .description = "Expiry removes a tag, or a branch but the main one, that is older than this.",
    .minimum = 0,
});
const Option<bool> kGarbageCollection({
    .key = "gc.enabled",
    .default_text = "true",
    .description =
        "Allow expiry and orphan removal. Turn it off if another table shares the files.",
});
const Option<std::string> kNameMapping({
    .key = "schema.name-mapping.default",
    .description = "The columns' names in data files that have no field ids, as JSON.",
});
const Option<std::string> kFormatVersion({
    .key = "format-version",
    .default_text = "2",
    .description = "The Iceberg format version. ALTER TABLE can raise it.",
    .choices = {"2", "3"},
});

OptionSpecs TableProperties() {
  return {&kUpsert,
          &kDistributionMode,
          &kFileFormat,
          &kTargetFileSize,
          &kCompressionCodec,
          &kCompressionLevel,
          &kRowGroupSize,
          &kPageSize,
          &kDictionarySize,
          &kBloomFilter,
          &kBloomFilterFpp,
          &kBloomFilterSize,
          &kIndexColumns,
          &kInferredMetricsColumns,
          &kDefaultMetrics,
          &kColumnMetrics,
          &kDataPath,
          &kMetadataPath,
          &kPreviousVersions,
          &kDeleteOldMetadata,
          &kMergeManifests,
          &kMinCountToMerge,
          &kManifestTargetSize,
          &kMaxSnapshotAge,
          &kMinSnapshotsToKeep,
          &kMaxRefAge,
          &kGarbageCollection,
          &kNameMapping};
}

}  // namespace moulin::iceberg
