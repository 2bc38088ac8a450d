#pragma once

// The options of a session that say how its jobs use memory, and how they recover.

#include <string>

#include "base/options.h"
#include "runtime/restart_strategy.h"

namespace moulin::settings {

extern const Option<ByteSize> kMemoryLimit;
extern const Option<std::string> kSpillFolder;
extern const Option<std::string> kCheckpointFolder;
extern const Option<Duration> kCheckpointInterval;
extern const Option<Duration> kCheckpointMinPause;
extern const Option<int64_t> kRetainedCheckpoints;
extern const Option<std::string> kSavepointFolder;
extern const Option<std::string> kRecoveryPath;
extern const Option<std::string> kTakeOver;
extern const Option<bool> kIgnoreUnclaimedState;
extern const Option<std::string> kSecret;

const OptionSpecs& OfRuntime();

// Refuses a value that has the right type, but makes no sense.
void CheckRuntimeValues(const OptionMap& options);

RestartPolicy RestartPolicyOf(const OptionMap& options, bool takes_checkpoints, bool bounded);

}  // namespace moulin::settings
