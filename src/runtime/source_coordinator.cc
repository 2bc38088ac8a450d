#include "runtime/source_coordinator.h"

namespace moulin {

SourceCoordinator::SourceCoordinator(int node, const Source& source, const SubtaskContext& context,
                                     const NodeSnapshot* restored)
    : enumerator_(source.CreateEnumerator(
          context, restored != nullptr ? restored->coordinator_state : std::nullopt)),
      status_{node} {
  if (restored == nullptr) return;
  for (const Split& split : restored->splits) enumerator_->AddBack(split);
}

void SourceCoordinator::Serve() {
  // Readers hear of a hold before they hear of the splits behind it, and of its end after them.
  const auto announce = [&](SourceStatus status) {
    if (std::exchange(status_, status) == status) return;
    for (const auto& reader : readers_) reader->Send(status);
  };
  std::erase_if(waiting_, [&](int subtask) {
    std::optional<Split> split = enumerator_->Next(subtask);
    if (!split) return false;
    announce({status_.node, std::min(status_.watermark_hold, enumerator_->WatermarkHold())});
    readers_[subtask]->Send(AssignSplit{status_.node, std::move(*split)});
    return true;
  });
  announce({status_.node, enumerator_->WatermarkHold(), enumerator_->Exhausted()});
}

}  // namespace moulin
