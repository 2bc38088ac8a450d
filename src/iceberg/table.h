#pragma once

#include <memory>

#include "iceberg/metastore.h"

namespace moulin::iceberg {

// The way to one table: its catalog, and the storage that its files are reached through. It belongs
// to one thread at a time.
class Table {
 public:
  Table(const Environment& environment, std::shared_ptr<Metastore> metastore, TableId id)
      : metastore_(std::move(metastore)),
        id_(std::move(id)),
        storage_(metastore_->StorageOf(id_)),
        environment_{environment.clock, *storage_, environment.memory, environment.make_random,
                     environment.print} {}
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  const TableId& id() const { return id_; }
  Metastore& metastore() const { return *metastore_; }
  Storage& storage() const { return *storage_; }
  // With that storage.
  const Environment& environment() const { return environment_; }

  TableMetadata Load() const { return metastore_->Load(id_); }
  bool Commit(const TableMetadata& base, const TableChange& change) const {
    return metastore_->Commit(id_, base, change);
  }

 private:
  std::shared_ptr<Metastore> metastore_;
  TableId id_;
  std::shared_ptr<Storage> storage_;
  Environment environment_;
};

}  // namespace moulin::iceberg
