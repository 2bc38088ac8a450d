#include "table/catalog_set.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "table/memory_catalog.h"

namespace moulin {

CatalogSet::CatalogSet() : current_{"default_catalog", "default_database"} {
  Entry& entry = catalogs_[current_.catalog];
  entry.options = {{"type", "generic_in_memory"}, {"default-database", current_.database}};
  entry.catalog =
      MemoryCatalogFactory().make(current_.catalog, entry.options, Environment::System());
}

Catalog& CatalogSet::GetCatalog(const std::string& name) {
  if (const auto found = catalogs_.find(name); found != catalogs_.end())
    return *found->second.catalog;
  std::vector<std::string> known;
  for (const auto& [each, entry] : catalogs_) known.push_back(each);
  throw UserError("Unknown catalog '{}'.{}", name, DidYouMean(name, known));
}

bool CatalogSet::HasDatabase(const std::string& catalog, const std::string& database) {
  return catalogs_.contains(catalog) &&
         std::ranges::count(GetCatalog(catalog).ListDatabases(), database) > 0;
}

Catalog& CatalogSet::GetDatabase(const std::string& catalog, const std::string& database) {
  Catalog& found = GetCatalog(catalog);
  if (HasDatabase(catalog, database)) return found;
  const std::string suggestion = DidYouMean(database, found.ListDatabases());
  throw UserError("Catalog '{}' has no database '{}'.{}", catalog, database,
                  suggestion.empty() ? " Make it with CREATE DATABASE." : suggestion);
}

std::optional<TableDefinition> CatalogSet::FindPermanent(const TableName& name) {
  if (!HasDatabase(name.catalog, name.database)) return std::nullopt;
  return GetCatalog(name.catalog).GetTable(name.database, name.table);
}

std::optional<TableDefinition> CatalogSet::FindTable(const TableName& name) {
  const auto temporary = temporary_tables_.find(name);
  return temporary != temporary_tables_.end() ? temporary->second : FindPermanent(name);
}

TableDefinition CatalogSet::GetTable(const TableName& name) {
  if (std::optional<TableDefinition> table = FindTable(name)) return std::move(*table);
  GetDatabase(name.catalog, name.database);
  throw UserError("Unknown table '{}' in {}.{}.{}", name.table, name.catalog, name.database,
                  DidYouMean(name.table, ListTables(name.catalog, name.database)));
}

std::vector<std::string> CatalogSet::ListTables(const std::string& catalog,
                                                const std::string& database) {
  const std::vector<std::string> permanent = GetDatabase(catalog, database).ListTables(database);
  std::set<std::string> names(permanent.begin(), permanent.end());
  for (const auto& [name, table] : temporary_tables_) {
    if (name.catalog == catalog && name.database == database) names.insert(name.table);
  }
  return {names.begin(), names.end()};
}

}  // namespace moulin
