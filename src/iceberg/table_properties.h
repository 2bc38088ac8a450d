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
extern const Option<std::string> kDefaultMetrics;
extern const Option<std::string> kColumnMetrics;
extern const Option<std::string> kDataPath;
extern const Option<std::string> kMetadataPath;
extern const Option<int64_t> kPreviousVersions;
extern const Option<bool> kDeleteOldMetadata;
extern const Option<bool> kMergeManifests;
extern const Option<int64_t> kMinCountToMerge;
extern const Option<ByteSize> kManifestTargetSize;

OptionSpecs TableProperties();

}  // namespace moulin::iceberg
