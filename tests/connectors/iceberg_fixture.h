#pragma once

#include <deque>
#include <nlohmann/json.hpp>

#include "connectors/connector_fixture.h"
#include "connectors/iceberg/iceberg_table.h"

namespace moulin {

using iceberg::TableId;
using iceberg::TableMetadata;
using Json = nlohmann::json;

// Stands between a commit and the catalog. It is given the real commit, to make when it likes.
using Interference = std::function<bool(const std::function<bool()>& commit)>;

class UnreliableMetastore final : public iceberg::Metastore {
 public:
  UnreliableMetastore(std::shared_ptr<Metastore> real, std::deque<Interference>& script)
      : real_(std::move(real)), script_(script) {}

  std::shared_ptr<Storage> StorageOf(const TableId& id) override { return real_->StorageOf(id); }
  std::vector<std::string> ListNamespaces() override { return real_->ListNamespaces(); }
  void CreateNamespace(const std::string& name, const OptionMap& properties) override {
    real_->CreateNamespace(name, properties);
  }
  void DropNamespace(const std::string& name) override { real_->DropNamespace(name); }
  std::vector<std::string> ListTables(const std::string& name) override {
    return real_->ListTables(name);
  }
  std::optional<TableMetadata> Find(const TableId& id) override { return real_->Find(id); }
  bool Create(const TableId& id, const iceberg::TableSchema& schema,
              const iceberg::PartitionSpec& spec, const OptionMap& properties,
              const std::optional<std::string>& location) override {
    return real_->Create(id, schema, spec, properties, location);
  }
  bool Register(const TableId& id, const std::string& file) override {
    return real_->Register(id, file);
  }
  void Rename(const TableId& from, const TableId& to) override { real_->Rename(from, to); }
  void Drop(const TableId& id) override { real_->Drop(id); }

  bool Commit(const TableId& id, const TableMetadata& base,
              const iceberg::TableChange& change) override {
    const auto commit = [real = real_, id, base, change] { return real->Commit(id, base, change); };
    if (script_.empty()) return commit();
    const Interference next = std::move(script_.front());
    script_.pop_front();
    return next(commit);
  }

 private:
  std::shared_ptr<Metastore> real_;
  std::deque<Interference>& script_;
};

inline bool LoseReply(const std::function<bool()>& commit) {
  commit();
  throw OutcomeUnknownError("No reply.");
}

inline bool LoseRequest(const std::function<bool()>& /*commit*/) {
  throw OutcomeUnknownError("No reply.");
}

class IcebergCommitTest : public ConnectorTest {
 protected:
  IcebergCommitTest() {
    registry_.Add(IcebergConnector([this](auto& environment, auto& name, auto& options) {
      return std::make_unique<UnreliableMetastore>(
          iceberg::OpenMetastore(environment, name, options), script_);
    }));
    CreateTable();
  }

  void CreateTable(const OptionMap& properties = {}) {
    catalog_->DropTable("db", "t");
    catalog_->CreateTable("db", "t", Table(kNumbered, properties, {{"k"}}).table);
    table_ = Current();
    sink_ = registry_.MakeSink(table_, {});
  }
  TableUse Current() const { return {{"lake", "db", "t"}, *catalog_->GetTable("db", "t")}; }
  TableMetadata Metadata() const {
    return iceberg::OpenMetastore(environment_, "lake", {{"warehouse", folder_.path()}})
        ->Load({"db", "t"});
  }

  std::unique_ptr<Committer> Start(const std::optional<std::string>& state = std::nullopt) {
    return sink_->CreateCommitter(context_, state);
  }
  // Stages ten rows, numbered on from the last ones, and returns the checkpoint.
  std::string Stage(Committer& committer, int64_t checkpoint_id) {
    committer.Stage({checkpoint_id, Prepare(*sink_, Numbered(row_count_, 10))});
    row_count_ += 10;
    return committer.Snapshot();
  }
  std::string StageAndCommit(Committer& committer, int64_t checkpoint_id) {
    std::string state = Stage(committer, checkpoint_id);
    committer.Commit(checkpoint_id);
    return state;
  }
  static void RunUpkeep(Committer& committer) {
    if (const auto work = committer.PostCommit()) work(false);
  }
  void ExpectEachRowOnce() { EXPECT_EQ(Select(table_), NumberedLines(0, row_count_)); }

  // As another engine would.
  void EditMetadata(const std::function<void(Json&)>& edit) {
    Json json = Json::parse(Metadata().ToText());
    edit(json);
    storage_.WriteAll(Metadata().file(), json.dump());
  }
  void RollBackTo(size_t index) {
    EditMetadata([&](Json& json) {
      json["current-snapshot-id"] = json["refs"]["main"]["snapshot-id"] =
          json["snapshots"][index]["snapshot-id"];
    });
  }
  void ExpireAllButTheLastSnapshot() {
    EditMetadata([](Json& json) { json["snapshots"] = Json::array({json["snapshots"].back()}); });
  }

  std::deque<Interference> script_;
  std::unique_ptr<Catalog> catalog_ = registry_.MakeCatalog(
      "lake", {{"type", "iceberg"}, {"warehouse", folder_.path()}}, environment_);
  TableUse table_;
  std::shared_ptr<const Sink> sink_;
  int row_count_ = 0;
};

}  // namespace moulin
