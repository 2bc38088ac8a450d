#include "connectors/blackhole/blackhole.h"

namespace moulin {
namespace {

class BlackholeWriter final : public SinkWriter {
 public:
  void Write(const Batch& /*batch*/) override {}
};

class BlackholeSink final : public Sink {
 public:
  Changelog accepted_changelog() const override { return Changelog::kRetract; }
  std::unique_ptr<SinkWriter> CreateWriter(const SubtaskContext& /*context*/) const override {
    return std::make_unique<BlackholeWriter>();
  }
};

}  // namespace

Connector BlackholeConnector() {
  return {
      .name = "blackhole",
      .description = "Drops every row, after all its columns have been computed.",
      .options = [](const OptionMap&) { return OptionSpecs{}; },
      .make_sink = [](const TableUse&,
                      const WriteRequest&) { return std::make_shared<BlackholeSink>(); },
  };
}

}  // namespace moulin
