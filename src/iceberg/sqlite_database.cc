#include "iceberg/sqlite_database.h"

#include <sqlite3.h>

#include "base/error.h"

namespace moulin::iceberg {

SqliteDatabase::SqliteDatabase(std::string path)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  constexpr int kLockWaitMillis = 30'000;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open(path_.c_str(), &connection);
  connection_.reset(connection);
  if (status != SQLITE_OK) Fail(/*may_have_written=*/false);
  sqlite3_busy_timeout(connection, kLockWaitMillis);
  // A commit ends by removing the journal. Only this mode makes that survive a loss of power.
  Query("PRAGMA synchronous = EXTRA");
}

std::vector<std::string> SqliteDatabase::Query(const char* sql, Arguments arguments) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) {
    Fail(/*may_have_written=*/false);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  for (int index = 0; const std::string_view text : arguments) {
    sqlite3_bind_text64(prepared, ++index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  std::vector<std::string> values;
  int status = 0;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, 0));
    values.emplace_back(text, text + sqlite3_column_bytes(prepared, 0));
  }
  if (status != SQLITE_DONE) Fail(/*may_have_written=*/sqlite3_stmt_readonly(prepared) == 0);
  return values;
}

int SqliteDatabase::Change(const char* sql, Arguments arguments) {
  Query(sql, arguments);
  return sqlite3_changes(connection_.get());
}

void SqliteDatabase::Fail(bool may_have_written) const {
  ErrorKind kind = may_have_written ? ErrorKind::kOutcomeUnknown : ErrorKind::kRetryable;
  const int code = sqlite3_errcode(connection_.get());
  if (code == SQLITE_BUSY) kind = ErrorKind::kRetryable;
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) kind = ErrorKind::kCorruption;
  if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY || code == SQLITE_CONSTRAINT ||
      code == SQLITE_ERROR) {
    kind = ErrorKind::kUser;
  }
  throw Error(kind, fmt::format("Can't use the catalog '{}': {}.", path_,
                                sqlite3_errmsg(connection_.get())));
}

}  // namespace moulin::iceberg
