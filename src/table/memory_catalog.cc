#include "table/memory_catalog.h"

#include <map>

namespace moulin {
namespace {

const Option<std::string> kDefaultDatabase({
    .key = "default-database",
    .default_text = "default",
    .description = "The database that the catalog starts with.",
});

template <typename Map>
std::vector<std::string> KeysOf(const Map& map) {
  std::vector<std::string> keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

class MemoryCatalog final : public Catalog {
 public:
  explicit MemoryCatalog(std::string default_database)
      : default_database_(std::move(default_database)) {
    databases_[default_database_];
  }

  bool durable() const override { return false; }
  std::string default_database() const override { return default_database_; }

  std::vector<std::string> ListDatabases() override { return KeysOf(databases_); }
  void CreateDatabase(const std::string& database, const OptionMap& /*options*/) override {
    databases_[database];
  }
  void DropDatabase(const std::string& database) override { databases_.erase(database); }

  std::vector<std::string> ListTables(const std::string& database) override {
    return KeysOf(databases_.at(database));
  }

  std::optional<TableDefinition> GetTable(const std::string& database,
                                          const std::string& table) override {
    const auto tables = databases_.find(database);
    if (tables == databases_.end() || !tables->second.contains(table)) return std::nullopt;
    return tables->second.at(table);
  }

  void CreateTable(const std::string& database, const std::string& table,
                   const TableDefinition& definition) override {
    databases_.at(database)[table] = definition;
  }

  void AlterTable(const std::string& database, const std::string& table,
                  const TableDefinition& definition) override {
    CreateTable(database, table, definition);
  }

  void RenameTable(const std::string& database, const std::string& table,
                   const std::string& new_name) override {
    auto& tables = databases_.at(database);
    tables[new_name] = std::move(tables.extract(table).mapped());
  }

  void DropTable(const std::string& database, const std::string& table) override {
    databases_.at(database).erase(table);
  }

 private:
  std::string default_database_;
  std::map<std::string, std::map<std::string, TableDefinition>> databases_;
};

}  // namespace

CatalogFactory MemoryCatalogFactory() {
  return {
      .type = "generic_in_memory",
      .description = "Holds definitions until the script ends.",
      .options = {&kDefaultDatabase},
      .make =
          [](const std::string& /*name*/, const OptionMap& options, const Environment&) {
            return std::make_unique<MemoryCatalog>(kDefaultDatabase.Get(options));
          },
  };
}

}  // namespace moulin
