#pragma once

#include <cstdint>
#include <string>

#include "base/options.h"

namespace moulin::iceberg {

// The table properties that we act on. Where Flink has a write option that overrides one, that
// option is the key, and the property its alias.

extern const Option<std::string> kFileFormat;
extern const Option<ByteSize> kTargetFileSize;
extern const Option<std::string> kCompressionCodec;
extern const Option<int64_t> kCompressionLevel;
extern const Option<ByteSize> kRowGroupSize;
extern const Option<ByteSize> kPageSize;
extern const Option<ByteSize> kDictionarySize;
extern const Option<bool> kBloomFilter;
extern const Option<double> kBloomFilterFpp;
extern const Option<ByteSize> kBloomFilterSize;
extern const Option<std::string> kIndexColumns;
extern const Option<int64_t> kInferredMetricsColumns;
extern const Option<std::string> kDefaultMetrics;
extern const Option<std::string> kColumnMetrics;
extern const Option<std::string> kDataPath;
extern const Option<std::string> kMetadataPath;
extern const Option<int64_t> kPreviousVersions;
extern const Option<bool> kDeleteOldMetadata;
extern const Option<bool> kMergeManifests;
extern const Option<int64_t> kMinCountToMerge;
extern const Option<ByteSize> kManifestTargetSize;
extern const Option<bool> kUpsert;
extern const Option<std::string> kDistributionMode;
extern const Option<int64_t> kMaxSnapshotAge;
extern const Option<int64_t> kMinSnapshotsToKeep;
extern const Option<int64_t> kMaxRefAge;
extern const Option<bool> kGarbageCollection;
extern const Option<std::string> kNameMapping;

OptionSpecs TableProperties();

// Given as a property, but kept apart from them.
extern const Option<std::string> kFormatVersion;

}  // namespace moulin::iceberg
