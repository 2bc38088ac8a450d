#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct sqlite3;

namespace moulin::iceberg {

// One connection. It waits for other processes' locks, and each statement is its own transaction.
class SqliteDatabase {
 public:
  using Arguments = std::initializer_list<std::string_view>;

  explicit SqliteDatabase(std::string path);

  // The first column of each row.
  std::vector<std::string> Query(const char* sql, Arguments arguments = {});
  // Returns how many rows changed. After an I/O error the outcome is unknown.
  int Change(const char* sql, Arguments arguments = {});

 private:
  [[noreturn]] void Fail(bool may_have_written) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace moulin::iceberg
