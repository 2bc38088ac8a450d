#include "runtime/job_graph.h"

#include <algorithm>
#include <set>

namespace moulin {
namespace {

// Whether rows can get from chain `from` to chain `to` through an exchange or a third chain.
// Joined, the two would then feed themselves, and wait for their own checkpoint barrier.
bool HasDetour(const JobGraph& graph, const std::vector<int>& chains, int from, int to) {
  std::set<int> reached = {from};
  for (size_t known = 0; known != reached.size();) {
    known = reached.size();
    for (int node = 0; node < std::ssize(graph); ++node) {
      for (const Edge& edge : graph[node].inputs) {
        const int source = chains[edge.from];
        const bool direct = source == from && chains[node] == to && IsLocal(graph, edge, node);
        if (!direct && reached.contains(source)) reached.insert(chains[node]);
      }
    }
  }
  return reached.contains(to);
}

}  // namespace

bool IsLocal(const JobGraph& graph, const Edge& edge, int to) {
  const int parallelism = graph[to].parallelism;
  return graph[edge.from].parallelism == parallelism && (edge.keys.empty() || parallelism == 1);
}

std::vector<int> FindChains(const JobGraph& graph) {
  std::vector<int> chains = Sequence(graph.size());
  for (int node = 0; node < std::ssize(graph); ++node) {
    for (const Edge& edge : graph[node].inputs) {
      const int from = chains[edge.from];
      const int to = chains[node];
      if (from == to || !IsLocal(graph, edge, node)) continue;
      if (graph[node].inputs.size() > 1 && HasDetour(graph, chains, from, to)) continue;
      std::ranges::replace(chains, std::max(from, to), std::min(from, to));
    }
  }
  return chains;
}

}  // namespace moulin
