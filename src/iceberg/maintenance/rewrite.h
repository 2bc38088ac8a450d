#pragma once

#include <set>
#include <string>
#include <vector>

#include "iceberg/file_factory.h"
#include "iceberg/maintenance/maintenance.h"

namespace moulin::iceberg {

// One snapshot that puts new files in the place of some that were read at another, with the same
// rows. Its new files are removed again unless it is, or may be, committed.
class Rewrite {
 public:
  // `table` and `files`, which are those of the branch's head there, must outlive it.
  Rewrite(const Maintenance& maintenance, const TableMetadata& table, const LiveFiles& files,
          const char* task);

  FileFactory& factory() { return factory_; }
  void Remove(const LiveFile& file);
  // Says that the rewrite accounts for all this data file's deletes.
  void RelyOn(const LiveFile& data) { relied_on_.push_back(data); }
  // Fails, with an error of kind kRetryable, if another writer's change got in the way.
  void Commit();

 private:
  void Validate(const TableMetadata& now) const;

  const Maintenance& maintenance_;
  const Snapshot& read_;
  int format_version_;
  const LiveFiles& files_;
  SnapshotUpdate update_;
  ManifestStager stager_;
  FileFactory factory_;
  std::vector<LiveFile> relied_on_;
};

}  // namespace moulin::iceberg
