#include "runtime/exchange.h"

#include <algorithm>

#include "base/bytes.h"
#include "data/row_codec.h"
#include "state/key_group.h"

namespace moulin {

ExchangeWriter::ExchangeWriter(std::vector<std::unique_ptr<Channel>> channels,
                               std::vector<int> keys, const SubtaskContext& context)
    : channels_(std::move(channels)),
      keys_(std::move(keys)),
      subtask_(context.subtask),
      scatter_(static_cast<int>(channels_.size()), context.batch_rows, context.environment.memory,
               [this](int channel, Batch batch) { channels_[channel]->Send(std::move(batch)); }) {}

void ExchangeWriter::Write(const StreamElement& element) {
  const auto* batch = std::get_if<Batch>(&element);
  if (batch == nullptr) {
    if (!channels_[0]->pipelined() && std::holds_alternative<Watermark>(element)) return;
    scatter_.Flush();
    for (const auto& channel : channels_) channel->Send(element);
  } else if (keys_.empty() || channels_.size() == 1) {
    channels_[subtask_ % channels_.size()]->Send(element);
  } else {
    const Column keys = EncodeRows(Pick(batch->columns, keys_), batch->rows);
    const int parallelism = static_cast<int>(channels_.size());
    std::vector<int> owners(batch->rows);
    for (int row = 0; row < batch->rows; ++row)
      owners[row] = OwnerOf(KeyGroupOf(HashBytes(keys.BytesAt(row))), parallelism);
    scatter_.Add(*batch, owners);
  }
}

void ExchangeWriter::Flush() {
  if (channels_[0]->pipelined()) scatter_.Flush();
}

bool ExchangeWriter::Full() const {
  return channels_[0]->pipelined() &&
         std::ranges::any_of(channels_, [](const auto& channel) { return channel->Full(); });
}

}  // namespace moulin
