#pragma once

#include <string>

#include "sql/query.h"

// Normalised SQL text, as DESCRIBE and SHOW CREATE print it. It parses back to the same tree.
namespace moulin::sql {

std::string ToSql(const Expression& expression);
std::string ToSql(const Query& query);
std::string ToSql(const TypeName& type);
std::string ToSql(const Window& window);
std::string ToSql(const OrderItem& item);
std::string ToSql(const Identifier& identifier);

// Each item's text, with `separator` between them.
std::string ToSql(const Expressions& expressions, std::string_view separator = ", ");
std::string ToSql(const std::vector<Identifier>& identifiers, std::string_view separator);
std::string ToSql(const std::vector<OrderItem>& items);

}  // namespace moulin::sql
