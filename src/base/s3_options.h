#pragma once

#include <string>

#include "base/options.h"

namespace moulin {

// How S3 is reached. The keys are Iceberg's, and their aliases Flink's.
extern const Option<std::string> kS3Endpoint;
extern const Option<std::string> kS3Region;
extern const Option<bool> kS3PathStyle;
extern const Option<std::string> kS3AccessKey;
extern const Option<std::string> kS3SecretKey;
extern const Option<std::string> kS3SessionToken;

OptionSpecs S3Options();

// Just those options, each from `first` or else from `second`. The keys all come from one of them.
OptionMap ChooseS3Options(const OptionMap& first, const OptionMap& second);

}  // namespace moulin
