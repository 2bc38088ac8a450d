#include "plan/state_matching.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/bytes.h"
#include "plan/secrets.h"
#include "plan/translation.h"

namespace moulin {
namespace {

struct Identity {
  std::string name;
  std::string kind;      // the name, less the number that tells twins apart
  uint64_t lineage = 0;  // of what it computes, from the tables up
  std::set<std::string> sinks;
  bool is_source = false;
};

std::string KindOf(PlanNode node) {
  const size_t number = node.uid.rfind(" (");
  if (node.uid.ends_with(')') && number != std::string::npos) node.uid.resize(number);
  return StateNameOf(node);
}

// Sinks are left out: they keep their names.
std::vector<Identity> IdentitiesOf(CompiledPlan plan) {
  HideSecrets(plan);
  std::vector<Identity> identities;
  for (const PlanNode& node : plan.nodes) {
    const auto* scan = std::get_if<ScanSpec>(&node.spec);
    ByteWriter lineage;
    lineage.Bytes(scan != nullptr ? KindOf(node) : node.description);
    if (scan != nullptr) lineage.Bytes(ToJson(scan->use.table).dump());
    for (const Edge& edge : node.inputs)
      lineage.Int(static_cast<int64_t>(identities[edge.from].lineage));
    identities.push_back(
        {StateNameOf(node), KindOf(node), HashBytes(lineage.view()), {}, scan != nullptr});
  }
  for (size_t index = plan.nodes.size(); index-- > 0;) {
    const PlanNode& node = plan.nodes[index];
    if (const auto* sink = std::get_if<SinkSpec>(&node.spec)) {
      identities[index].sinks.insert(sink->use.name.ToString());
      identities[index].kind.clear();
    }
    for (const Edge& edge : node.inputs)
      identities[edge.from].sinks.insert(identities[index].sinks.begin(),
                                         identities[index].sinks.end());
  }
  std::erase_if(identities, [](const Identity& each) { return each.kind.empty(); });
  return identities;
}

bool ComputeTheSame(const Identity& left, const Identity& right) {
  return left.lineage == right.lineage;
}

bool FeedTheSameTable(const Identity& left, const Identity& right) {
  return std::ranges::find_first_of(left.sinks, right.sinks) != left.sinks.end();
}

bool ReadTheSameTable(const Identity& left, const Identity& /*right*/) { return left.is_source; }

}  // namespace

void MatchState(const CompiledPlan& before, const CompiledPlan& after, Checkpoint& checkpoint) {
  std::vector<Identity> old_nodes = IdentitiesOf(before);
  std::vector<Identity> new_nodes = IdentitiesOf(after);
  std::map<std::string, NodeSnapshot> renamed;
  const auto rename = [&](const std::string& from, const std::string& to) {
    if (auto state = checkpoint.nodes.extract(from)) renamed[to] = std::move(state.mapped());
  };
  // The surest sign goes first. A pair counts only if neither has another candidate.
  for (const auto are_alike : {ComputeTheSame, FeedTheSameTable, ReadTheSameTable}) {
    const auto like = [&](const Identity& one) {
      return [&](const Identity& other) { return one.kind == other.kind && are_alike(one, other); };
    };
    for (auto old_node = old_nodes.begin(); old_node != old_nodes.end();) {
      const auto heir = std::ranges::find_if(new_nodes, like(*old_node));
      if (std::ranges::count_if(new_nodes, like(*old_node)) != 1 ||
          std::ranges::count_if(old_nodes, like(*heir)) != 1) {
        ++old_node;
        continue;
      }
      rename(old_node->name, heir->name);
      new_nodes.erase(heir);
      old_node = old_nodes.erase(old_node);
    }
  }
  for (const Identity& unclaimed : old_nodes)
    rename(unclaimed.name, unclaimed.name + ", before the edit");
  checkpoint.nodes.merge(renamed);
}

}  // namespace moulin
