#include "runtime/topology.h"

#include <gtest/gtest.h>

namespace moulin {
namespace {

using Regions = std::vector<std::vector<int>>;

Regions TasksByRegion(const JobGraph& graph, bool streaming) {
  Regions regions;
  const Topology topology(graph, streaming);
  for (const Topology::Region& region : topology.regions()) regions.push_back(region.tasks);
  return regions;
}

TEST(Topology, PipelinesWithoutAnExchangeAreRegionsOfTheirOwn) {
  const JobGraph graph = {{"source", 3}, {"sink", 3, {{0}}}};
  EXPECT_EQ(TasksByRegion(graph, true), (Regions{{0}, {1}, {2}}));
}

TEST(Topology, AnExchangeByKeyJoinsAStreamAndSplitsABatch) {
  const JobGraph graph = {{"source", 2}, {"keyed", 2, {{0, {0}}}}, {"other source", 1}};
  EXPECT_EQ(TasksByRegion(graph, true), (Regions{{0, 1, 2, 3}, {4}}));
  EXPECT_EQ(TasksByRegion(graph, false), (Regions{{0}, {1}, {2}, {3}, {4}}));
  const Topology batch(graph, false);
  EXPECT_EQ(batch.regions()[2].awaited_chains, std::vector{0});
}

TEST(Topology, ABatchGathersWithoutWaitingUnlessThatCouldMakeACycle) {
  EXPECT_EQ(TasksByRegion({{"source", 2}, {"result", 1, {{0}}}}, false), (Regions{{0, 1, 2}}));
  const JobGraph diamond = {{"source", 2}, {"keyed", 2, {{0, {0}}}}, {"join", 1, {{0}, {1}}}};
  EXPECT_EQ(TasksByRegion(diamond, false).size(), 5);
}

}  // namespace
}  // namespace moulin
