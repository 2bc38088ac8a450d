#pragma once

#include <functional>
#include <memory>

#include "base/storage.h"

namespace moulin {

// For "s3://" and "s3a://" paths. `options` gives those of s3_options.h, from any thread. Its keys
// are taken afresh for each request, and the rest once. Files may outlive the storage.
std::shared_ptr<Storage> MakeS3Storage(std::function<OptionMap()> options);

}  // namespace moulin
