#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/options.h"
#include "expr/expr.h"
#include "runtime/sink.h"
#include "runtime/source.h"
#include "table/catalog.h"
#include "table/table_definition.h"

namespace moulin {

// A table as one job uses it. OPTIONS hints are already merged into its options.
struct TableUse {
  TableName name;
  TableDefinition table;
  bool streaming = true;
  std::string time_zone = "UTC";
};

struct ScanRequest {
  // What each batch must hold: physical and metadata columns by name, in any order, perhaps none.
  // A ROW may lack fields, at any depth, that the query doesn't use. A metadata column has the
  // connector's own type for it.
  Schema columns;
  // Conditions over `columns`. The source may leave out rows that fail one; they are tested again.
  ExprList filters;
};

struct WriteRequest {
  bool overwrite = false;
  // From INSERT's PARTITION clause. The rows hold these values too.
  OptionMap static_partition;
};

// One kind of table. What it can't do stays empty.
struct Connector {
  std::string name;
  std::string description;
  // Every option but 'connector' that this table may have, which can depend on its format. They
  // are validated before a source or sink is made. Given no options, it lists its own.
  std::function<OptionSpecs(const OptionMap& options)> options;
  // The keys and types of the metadata that can be read.
  Schema metadata;
  // Whether PARTITIONED BY may hold transforms.
  bool partition_transforms = false;
  std::function<std::shared_ptr<const Source>(const TableUse&, const ScanRequest&)> make_source;
  std::function<std::shared_ptr<const Sink>(const TableUse&, const WriteRequest&)> make_sink;
};

// One 'type' of CREATE CATALOG.
struct CatalogFactory {
  std::string type;
  std::string description;
  OptionSpecs options;  // all but 'type'
  std::function<std::unique_ptr<Catalog>(const std::string& name, const OptionMap& options,
                                         const Environment& environment)>
      make;
};

class ConnectorRegistry {
 public:
  void Add(Connector connector);
  void Add(CatalogFactory factory);

  const std::map<std::string, Connector>& connectors() const { return connectors_; }
  const std::map<std::string, CatalogFactory>& catalogs() const { return catalogs_; }

  // These validate the options. A mistake names the table or catalog.
  const Connector& ConnectorOf(const TableUse& use) const;
  std::shared_ptr<const Source> MakeSource(const TableUse& use, const ScanRequest& request) const;
  std::shared_ptr<const Sink> MakeSink(const TableUse& use, const WriteRequest& request) const;
  std::unique_ptr<Catalog> MakeCatalog(const std::string& name, OptionMap options,
                                       const Environment& environment) const;

 private:
  std::map<std::string, Connector> connectors_;
  std::map<std::string, CatalogFactory> catalogs_;
};

}  // namespace moulin
