#include "table/connector.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"

namespace moulin {
namespace {

// Takes the option `key` out of `options`, and finds what it names.
template <typename Entry>
const Entry& Choose(const std::map<std::string, Entry>& entries, OptionMap& options,
                    const char* key) {
  std::vector<std::string> known;
  for (const auto& [name, entry] : entries) known.push_back(name);
  const auto chosen = options.extract(key);
  if (!chosen) {
    throw UserError("Option '{}' is required. It is one of: {}.", key, fmt::join(known, ", "));
  }
  const auto found = entries.find(chosen.mapped());
  if (found == entries.end()) {
    throw UserError("Unknown {} '{}'. The known ones are: {}.{}", key, chosen.mapped(),
                    fmt::join(known, ", "), DidYouMean(chosen.mapped(), known));
  }
  return found->second;
}

template <typename Action>
decltype(auto) NamingTable(const TableUse& use, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw error.Within("Table " + use.name.ToString());
  }
}

}  // namespace

void ConnectorRegistry::Add(Connector connector) {
  const std::string name = connector.name;
  connectors_[name] = std::move(connector);
}

void ConnectorRegistry::Add(CatalogFactory factory) {
  const std::string type = factory.type;
  catalogs_[type] = std::move(factory);
}

const Connector& ConnectorRegistry::ConnectorOf(const TableUse& use) const {
  return NamingTable(use, [&]() -> const Connector& {
    OptionMap options = use.table.options;
    const Connector& connector = Choose(connectors_, options, "connector");
    ValidateOptions(options, connector.options(options),
                    fmt::format("connector '{}'", connector.name));
    for (const PartitionField& field : use.table.partitioning) {
      if (!field.transform.empty() && !connector.partition_transforms) {
        throw UserError("Connector '{}' can partition only by plain columns, not by {}().",
                        connector.name, field.transform);
      }
    }
    return connector;
  });
}

std::shared_ptr<const Source> ConnectorRegistry::MakeSource(const TableUse& use,
                                                            const ScanRequest& request) const {
  const Connector& connector = ConnectorOf(use);
  return NamingTable(use, [&] {
    if (!connector.make_source) throw UserError("Connector '{}' can't be read.", connector.name);
    return connector.make_source(WithSecrets(use), request);
  });
}

std::shared_ptr<const Sink> ConnectorRegistry::MakeSink(const TableUse& use,
                                                        const WriteRequest& request) const {
  const Connector& connector = ConnectorOf(use);
  return NamingTable(use, [&] {
    if (!connector.make_sink) throw UserError("Connector '{}' can't be written.", connector.name);
    return connector.make_sink(WithSecrets(use), request);
  });
}

SinkNeeds ConnectorRegistry::PlanSink(const TableUse& use, const SinkPlanning& planning) const {
  const Connector& connector = ConnectorOf(use);
  return NamingTable(
      use, [&] { return connector.plan_sink ? connector.plan_sink(use, planning) : SinkNeeds{}; });
}

TableUse ConnectorRegistry::WithSecrets(TableUse use) const {
  std::optional<TableDefinition> defined;
  for (auto& [key, value] : use.table.options) {
    if (value != kHiddenSecret || !IsSecretOption(key)) continue;
    if (!defined && find_table_) defined = find_table_(use.name);
    if (!defined || !defined->options.contains(key)) {
      throw UserError("A plan does not hold the secret '{}'. Define the table with it first.", key);
    }
    value = defined->options[key];
  }
  return use;
}

std::unique_ptr<Catalog> ConnectorRegistry::MakeCatalog(const std::string& name, OptionMap options,
                                                        const Environment& environment) const {
  const CatalogFactory& factory = Choose(catalogs_, options, "type");
  ValidateOptions(options, factory.options, fmt::format("a catalog of type '{}'", factory.type));
  return factory.make(name, options, environment);
}

}  // namespace moulin
