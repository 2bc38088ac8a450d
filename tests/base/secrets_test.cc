#include "base/secrets.h"

#include <gtest/gtest.h>

namespace moulin {
namespace {

TEST(SecretsTest, OnlyTheValuesOfSecretOptionsAreHiddenInSql) {
  EXPECT_EQ(
      HideSecretsInSql("-- it's\n('uri'='u', 'TOKEN' = 'a''b', 's3.secret-key'='c', 'x'='y')"),
      "-- it's\n('uri'='u', 'TOKEN' = '****', 's3.secret-key'='*', 'x'='y')");
  EXPECT_EQ(HideSecretsInSql("'password' = 'never closed"), "'password' = '************");
}

}  // namespace
}  // namespace moulin
