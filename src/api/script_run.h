#pragma once

#include "api/session.h"

namespace moulin {

ScriptOutcome RunScript(const Script& script, Session& session);

}  // namespace moulin
