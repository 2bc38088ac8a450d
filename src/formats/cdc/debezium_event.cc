#include "formats/cdc/debezium_event.h"

#include <fmt/format.h>

#include "formats/text/bad_text.h"

namespace moulin {

DebeziumEvent::DebeziumEvent(std::string_view operation, bool has_before, bool has_after) {
  if (operation == "u") {
    before_kind = RowKind::kUpdateBefore;
    after_kind = RowKind::kUpdateAfter;
  } else if (operation == "d") {
    before_kind = RowKind::kDelete;
  } else if (operation == "c" || operation == "r") {
    after_kind = RowKind::kInsert;
  } else {
    complaint = fmt::format("Unknown 'op' {}.", Excerpt(operation));
  }
  if (before_kind && !has_before) {
    complaint =
        "An update or delete has no 'before'. On PostgreSQL, set the table's REPLICA "
        "IDENTITY to FULL.";
  } else if (after_kind && !has_after) {
    complaint = "An insert or update has no 'after'.";
  }
}

}  // namespace moulin
