#include "cli/inspect_command.h"

#include "api/inspection.h"
#include "base/environment.h"
#include "base/log.h"
#include "cli/run_command.h"
#include "plan/settings.h"

namespace moulin {

int InspectCommand(const InspectArguments& arguments) {
  try {
    const Environment& environment = Environment::System();
    OptionMap options;
    for (const std::string& definition : arguments.definitions) {
      const auto [key, value] = SplitDefinition(definition);
      settings::Check(key, value);
      options[key] = value;
    }
    environment.storage.Configure(options);
    const Inspection inspection = Inspect(environment.storage, arguments.path, arguments.json);
    environment.print(inspection.report);
    for (const std::string& message : inspection.damage) Notice("Error: " + message);
    return inspection.damage.empty() ? 0 : ExitStatusOf(ErrorKind::kCorruption);
  } catch (...) {
    const Error error = CurrentError();
    Notice("Error: " + error.message());
    return ExitStatusOf(error.kind());
  }
}

}  // namespace moulin
