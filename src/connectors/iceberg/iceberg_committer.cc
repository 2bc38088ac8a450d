#include "connectors/iceberg/iceberg_committer.h"

#include <deque>
#include <map>

#include "base/bytes.h"
#include "base/error.h"
#include "base/log.h"
#include "connectors/iceberg/writer_progress.h"
#include "iceberg/append.h"

namespace moulin {

const Option<std::string> kIcebergOnTableAhead({
    .key = "on-table-ahead",
    .default_text = "fail",
    .description = "What to do when the table holds rows that this job wrote after the checkpoint "
                   "that it resumes from: stop, or write them again.",
    .choices = {"fail", "accept-duplicates"},
});

namespace {

using iceberg::ManifestEntry;
using iceberg::ManifestFile;
using iceberg::TableMetadata;

constexpr std::string_view kCommittableFormat = "iceberg-committable";
constexpr std::string_view kStateFormat = "iceberg-committer";
constexpr int kVersion = 1;
// A refusal means that another writer succeeded, so there is no point in waiting between tries.
constexpr int kMaxRefusals = 1000;
constexpr int kMaxUnknownOutcomes = 3;

struct PendingCommit {
  static PendingCommit ReadFrom(ByteReader& reader) {
    return {std::string(reader.Bytes()),
            reader.Int(),
            reader.Int(),
            reader.Int() != 0,
            reader.Int(),
            iceberg::DecodeManifestList(reader.Bytes(), "The checkpoint")};
  }
  void WriteTo(ByteWriter& writer) const {
    writer.Bytes(id).Int(checkpoint_id).Int(watermark).Int(is_last ? 1 : 0).Int(data_bytes);
    writer.Bytes(iceberg::EncodeManifestList(manifests, {}));
  }

  std::string id;
  int64_t checkpoint_id = 0;
  int64_t watermark = kMinTime;
  bool is_last = false;
  int64_t data_bytes = 0;
  std::vector<ManifestFile> manifests;
};

// A sink's commits form a chain of random ids: the last that is known to be in the table, then the
// pending ones. Before every attempt, the table says where in that chain it stands, in the very
// version that the attempt would replace. So no commit lands twice, however late or lost a reply.
class IcebergCommitter final : public Committer {
 public:
  IcebergCommitter(const Environment& environment, IcebergTable table,
                   const std::optional<std::string>& state)
      : environment_(environment),
        random_(environment.make_random()),
        table_(std::move(table)),
        metastore_(table_.Connect(environment)),
        metadata_(metastore_->Load(table_.id())),
        table_uuid_(metadata_.uuid()) {
    BecomeNewWriter();
    if (metadata_.IsTag(writer_.branch))
      throw UserError("'{}' is a tag, not a branch.", writer_.branch);
    if (!state) return;
    Restore(*state);
    CheckSameTable(metadata_.uuid());
    DropPublished();
    for (const PendingCommit& commit : pending_) CheckFilesExist(commit);
  }

  void Stage(CommitInterval interval) override {
    if (interval.committables.empty()) return;
    PendingCommit commit{random_.Uuid(), interval.checkpoint_id, interval.watermark,
                         interval.is_last};
    const int64_t snapshot_id = iceberg::NewSnapshotId(random_);
    std::map<int, iceberg::ManifestWriter> by_spec;
    for (const std::string& committable : interval.committables) {
      ByteReader reader(Unseal(kCommittableFormat, kVersion, committable, name()).payload);
      CheckSameTable(reader.Bytes());
      const int64_t schema_id = reader.Int();
      const auto spec_id = static_cast<int>(reader.Int());
      if (schema_id != metadata_.schema().id || spec_id != metadata_.spec().id) Reload();
      iceberg::ManifestWriter& manifest =
          by_spec.try_emplace(spec_id, metadata_, spec_id).first->second;
      iceberg::DecodeManifest(metadata_, spec_id, reader.Bytes(), name(),
                              [&](ManifestEntry& entry) {
                                commit.data_bytes += entry.file.bytes;
                                entry.snapshot_id = snapshot_id;
                                manifest.Add(entry);
                              });
    }
    for (auto& [spec_id, manifest] : by_spec) {
      const std::string path =
          metadata_.MetadataPath(fmt::format("{}-m{}.avro", commit.id, spec_id));
      commit.manifests.push_back(manifest.WriteTo(environment_.storage, path));
      commit.manifests.back().added_snapshot_id = snapshot_id;
    }
    pending_.push_back(std::move(commit));
  }

  std::string Snapshot() const override {
    ByteWriter writer;
    writer.Bytes(table_uuid_)
        .Bytes(writer_.id)
        .Bytes(writer_.branch)
        .Int(writer_.start_sequence_number);
    writer.Bytes(published_id_);
    for (const PendingCommit& commit : pending_) commit.WriteTo(writer);
    return Seal(kStateFormat, kVersion, writer.Finish());
  }

  int Commit(int64_t checkpoint_id) override {
    const auto has_work = [&] {
      return !pending_.empty() && pending_[0].checkpoint_id <= checkpoint_id;
    };
    const size_t pending_before = pending_.size();
    int refusals = 0;
    int unknown_outcomes = 0;
    while (has_work()) {
      Reload();
      DropPublished();
      try {
        if (has_work() && !TryPublish() && ++refusals == kMaxRefusals) {
          throw RetryableError("Other writers kept getting ahead of a commit to {}.", name());
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kOutcomeUnknown || ++unknown_outcomes == kMaxUnknownOutcomes)
          throw;
      }
    }
    return static_cast<int>(pending_before - pending_.size());
  }

 private:
  std::string name() const { return "the Iceberg table " + table_.id().ToString(); }

  void BecomeNewWriter() {
    writer_ = {random_.Uuid(), kIcebergBranch.Get(table_.options()),
               metadata_.last_sequence_number()};
    published_id_.clear();
  }

  void Restore(const std::string& state) {
    ByteReader reader(Unseal(kStateFormat, kVersion, state, name()).payload);
    table_uuid_ = reader.Bytes();
    const IcebergWriterId stored{std::string(reader.Bytes()), std::string(reader.Bytes()),
                                 reader.Int()};
    if (stored.branch != writer_.branch) {
      throw UserError(
          "The checkpoint is of a job that wrote to the branch '{}' of {}. Start over with "
          "--fresh.",
          stored.branch, name());
    }
    writer_ = stored;
    published_id_ = reader.Bytes();
    while (!reader.AtEnd()) pending_.push_back(PendingCommit::ReadFrom(reader));
  }

  void CheckSameTable(std::string_view uuid) const {
    if (uuid == table_uuid_) return;
    throw UserError(
        "Another table has taken the place of {} since the job began (its UUID was {}, and is {}). "
        "Start over with --fresh.",
        name(), table_uuid_, uuid);
  }

  void Reload() {
    metadata_ = metastore_->Load(table_.id());
    CheckSameTable(metadata_.uuid());
  }

  void CheckFilesExist(const PendingCommit& commit) const {
    const auto check = [&](const std::string& path) {
      if (environment_.storage.Stat(path)) return;
      throw CorruptionError(
          "The checkpoint holds rows for {} in '{}', which is missing. Put it back, or start over "
          "with --fresh.",
          name(), path);
    };
    for (const ManifestFile& manifest : commit.manifests) {
      check(manifest.path);
      iceberg::ReadLiveEntries(environment_.storage, metadata_, manifest,
                               [&](const ManifestEntry& entry) { check(entry.file.path); });
    }
  }

  // False if the commit is not in the chain.
  bool AdvanceTo(const std::optional<std::string>& commit_id) {
    if (commit_id == published_id_) return true;
    const auto found =
        std::ranges::find_if(pending_, [&](auto& commit) { return commit.id == commit_id; });
    if (found == pending_.end()) return false;
    published_id_ = found->id;
    pending_.erase(pending_.begin(), found + 1);
    return true;
  }

  void DropPublished() {
    const WriterProgress progress = ReadProgress(metadata_, writer_);
    if (AdvanceTo(progress.visible_commit)) return;
    if (AdvanceTo(progress.latest_commit)) {
      return Notice(fmt::format(
          "A rollback of {} removed rows that this job wrote. It goes on without them.", name()));
    }
    if (kIcebergOnTableAhead.Get(table_.options()) == "fail") {
      throw UserError(
          "Going on would write rows twice: {} holds, or may hold, commits that this job made "
          "after "
          "its checkpoint. Roll the table back to the snapshot whose 'moulin.commit-id' is {}, or "
          "add the hint OPTIONS('{}' = 'accept-duplicates').",
          name(), LastCommitId(), kIcebergOnTableAhead.key);
    }
    std::erase_if(pending_,
                  [&](auto& commit) { return HistoryHolds(metadata_, writer_.branch, commit.id); });
    BecomeNewWriter();
  }

  std::string LastCommitId() const {
    const std::string& id = pending_.empty() ? published_id_ : pending_.back().id;
    return id.empty() ? fmt::format("the last before those of the writer {}", writer_.id) : id;
  }

  bool TryPublish() {
    const PendingCommit& commit = pending_.front();
    iceberg::Append append{.manifests = commit.manifests, .data_bytes = commit.data_bytes};
    append.summary["moulin.checkpoint-id"] = std::to_string(commit.checkpoint_id);
    if (commit.watermark != kMinTime && commit.watermark != kMaxTime) {
      append.summary["moulin.watermark"] = std::to_string(commit.watermark);
    }
    RecordProgress(metadata_, writer_, commit.id, commit.is_last, append);
    if (!iceberg::TryAppend(environment_, *metastore_, table_.id(), metadata_, std::move(append)))
      return false;
    return AdvanceTo(commit.id);
  }

  const Environment& environment_;
  Random random_;
  IcebergTable table_;
  std::unique_ptr<iceberg::Metastore> metastore_;
  TableMetadata metadata_;
  std::string table_uuid_;
  IcebergWriterId writer_;
  std::string published_id_;
  std::deque<PendingCommit> pending_;
};

}  // namespace

std::string EncodeIcebergCommittable(const TableMetadata& table,
                                     std::vector<iceberg::DataFile> files) {
  iceberg::ManifestWriter manifest(table, table.spec().id);
  for (iceberg::DataFile& file : files) manifest.Add({.file = std::move(file)});
  ByteWriter writer;
  writer.Bytes(table.uuid()).Int(table.schema().id).Int(table.spec().id).Bytes(manifest.Encode());
  return Seal(kCommittableFormat, kVersion, writer.Finish());
}

std::unique_ptr<Committer> MakeIcebergCommitter(const Environment& environment,
                                                const IcebergTable& table,
                                                const std::optional<std::string>& state) {
  return std::make_unique<IcebergCommitter>(environment, table, state);
}

}  // namespace moulin
