#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "runtime/mailbox.h"
#include "runtime/messages.h"
#include "runtime/source.h"

namespace moulin {

// Matches one source's splits to the readers that ask for them.
class SourceCoordinator {
 public:
  // `restored` may be null.
  SourceCoordinator(int node, const Source& source, const SubtaskContext& context,
                    const NodeSnapshot* restored);

  // In the order of their subtasks.
  void AddReader(std::shared_ptr<Mailbox<TaskMessage>> reader) {
    readers_.push_back(std::move(reader));
  }
  void Request(int subtask) { waiting_.push_back(subtask); }
  // Answers the requests that it can, then tells all readers if the enumerator's state changed.
  void Serve();
  // Whether Serve should be called again later, even if nothing else happens.
  bool HasUnanswered() const { return !waiting_.empty() && !status_.exhausted; }
  std::string Snapshot() const { return enumerator_->Snapshot(); }

 private:
  std::unique_ptr<SplitEnumerator> enumerator_;
  std::vector<std::shared_ptr<Mailbox<TaskMessage>>> readers_;
  std::deque<int> waiting_;
  SourceStatus status_;
};

}  // namespace moulin
