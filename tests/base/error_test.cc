#include "base/error.h"

#include <gtest/gtest.h>

namespace moulin {
namespace {

TEST(RenderError, CaretCountsCharactersNotBytes) {
  const Error error = UserError("No.").At({19, 22}).At({0, 1});
  EXPECT_EQ(RenderError(error, "a.sql", "SELECT\n'é' FROM\t  abc\r\n"),
            "No.\n  at a.sql:2:12\n    2 | 'é' FROM   abc\n      |            ^^^");
}

TEST(RenderError, SpanAtTheEndOfTheText) {
  EXPECT_EQ(RenderError(UserError("No.").At({2, 2}), "a", "ab"),
            "No.\n  at a:1:3\n    1 | ab\n      |   ^");
}

}  // namespace
}  // namespace moulin
