#include "base/bytes.h"

#include <limits>

#include "support/errors.h"

namespace moulin {
namespace {

TEST(Bytes, HashIsXxh3) { EXPECT_EQ(HashBytes(""), 0x2D06800538D394C2); }

TEST(Bytes, ReadingPastTheEndIsAnError) {
  const int64_t lowest = std::numeric_limits<int64_t>::min();
  const std::string bytes = ByteWriter().Int(lowest).Bytes("abc").Finish();
  ByteReader reader(bytes);
  EXPECT_EQ(reader.Int(), lowest);
  EXPECT_EQ(reader.Bytes(), "abc");
  EXPECT_ERROR(reader.Int(), "ends too early");
}

TEST(Seal, DetectsEveryFlippedByteAndNewerVersions) {
  const std::string sealed = Seal("demo", 2, "payload");
  EXPECT_EQ(Unseal("demo", 2, sealed, "f").payload, "payload");
  EXPECT_ERROR(Unseal("demo", 1, sealed, "f"), "newer Moulin");
  for (size_t i = 0; i < sealed.size(); ++i) {
    std::string damaged = sealed;
    damaged[i] ^= 1;
    EXPECT_ERROR(Unseal("demo", 2, damaged, "f"), "'f' is");
  }
}

}  // namespace
}  // namespace moulin
