#include "iceberg/maintenance/maintenance.h"

#include "base/error.h"
#include "iceberg/table_properties.h"

namespace moulin::iceberg {

void Maintenance::CheckCancelled() const {
  if (cancelled != nullptr && *cancelled) throw RetryableError("It was cancelled.");
}

void Maintenance::Retry(const std::function<bool(const TableMetadata&)>& attempt) const {
  constexpr int kMaxAttempts = 50;
  constexpr int kMaxUnknownOutcomes = 3;
  int unknown_outcomes = 0;
  for (int count = 0; count < kMaxAttempts; ++count) {
    CheckCancelled();
    try {
      const auto lock = turn != nullptr ? std::unique_lock(*turn) : std::unique_lock<std::mutex>();
      if (attempt(table.Load())) return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutcomeUnknown || ++unknown_outcomes == kMaxUnknownOutcomes)
        throw;
    }
  }
  throw RetryableError("Other writers kept getting ahead of it.");
}

std::string CanonicalPath(std::string_view path) {
  const size_t scheme_end = path.find("://");
  if (path.starts_with("s3") && scheme_end <= 3)
    return AbsolutePath(fmt::format("s3{}", path.substr(scheme_end)));
  return AbsolutePath(path);
}

void CheckCollectsGarbage(const TableMetadata& table) {
  if (kGarbageCollection.Get(table.properties())) return;
  throw UserError("The table's '{}' is false, so none of its files may be removed.",
                  kGarbageCollection.key);
}

}  // namespace moulin::iceberg
