#include "state/spill_space.h"

#include <gtest/gtest.h>

#include "support/temp_folder.h"

namespace moulin {
namespace {

TEST(SpillSpace, RemovesOnlyTheFoldersOfDeadProcesses) {
  const TempFolder root;
  MemoryBudget budget(1 << 20);
  Storage& storage = Storage::Local();
  SpillSpace running(root.path(), budget);
  const std::string in_use = running.NewPath("rows");
  storage.WriteAll(in_use, "");
  storage.EnsureFolder(root / "moulin-spill-dead/locked");
  storage.EnsureFolder(root / "moulin-spill-just-made");
  storage.EnsureFolder(root / "other/locked");

  SpillSpace(root.path(), budget).NewPath("rows");
  EXPECT_TRUE(storage.Stat(in_use) && storage.Stat(root / "moulin-spill-just-made"));
  EXPECT_FALSE(storage.Stat(root / "moulin-spill-dead"));
  EXPECT_EQ(storage.List(root.path()).size(), 3);
}

}  // namespace
}  // namespace moulin
