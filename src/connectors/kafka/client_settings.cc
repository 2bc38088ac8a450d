#include "connectors/kafka/client_settings.h"

#include <fmt/ranges.h>
#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/security_settings.h"

namespace moulin::kafka {
namespace {

// Java's name, and librdkafka's.
constexpr std::pair<const char*, const char*> kRenamed[] = {
    {"client.id.prefix", "client.id"},
    {"delivery.timeout.ms", "message.timeout.ms"},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"max.request.size", "message.max.bytes"},
    {"metadata.max.age.ms", "topic.metadata.refresh.interval.ms"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
};

// They tune what only the Java client has, or a group's membership, which readers never take up.
constexpr const char* kInert[] = {
    "auto.commit.interval.ms",
    "default.api.timeout.ms",
    "enable.auto.commit",
    "group.instance.id",
    "heartbeat.interval.ms",
    "max.block.ms",
    "max.poll.interval.ms",
    "max.poll.records",
    "partition.assignment.strategy",
    "register.consumer.metrics",
    "register.producer.metrics",
    "session.timeout.ms",
    "ssl.protocol",
};

// Some would break the connector's guarantees, and the others run programs or load libraries.
constexpr const char* kReserved[] = {
    "auto.commit.enable",
    "enable.partition.eof",
    "plugin.library.paths",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.min.time.before.relogin",
    "ssl.engine.location",
    "ssl.providers",
    "transactional.id",
};

std::optional<int64_t> TakeNumber(OptionMap& given, const std::string& key) {
  const std::optional<std::string> text = TakeProperty(given, key);
  const std::optional<int64_t> number = text ? ParseInt64(Trim(*text)) : std::nullopt;
  if (text && !number)
    throw UserError("Option 'properties.{}' is '{}', but must be a whole number.", key, *text);
  return number;
}

std::string TakeChoice(OptionMap& given, const std::string& key,
                       const std::vector<std::string>& choices) {
  std::string choice = ToLower(Trim(TakeProperty(given, key).value_or(choices[0])));
  if (std::ranges::count(choices, choice) > 0) return choice;
  throw UserError("Option 'properties.{}' is '{}', but must be one of: {}.", key, choice,
                  fmt::join(choices, ", "));
}

void TranslateTuning(OptionMap& given) {
  for (const auto& [java, ours] : kRenamed) {
    // Java's -1 leaves a socket's buffer to the system.
    if (const std::optional<std::string> value = TakeProperty(given, java))
      given.emplace(ours, *value == "-1" ? "0" : *value);
  }
  if (const std::optional<int64_t> bytes = TakeNumber(given, "buffer.memory"))
    given.emplace("queue.buffering.max.kbytes", std::to_string(std::max<int64_t>(*bytes >> 10, 1)));
  if (const std::optional<int64_t> millis = TakeNumber(given, "request.timeout.ms")) {
    given.emplace("request.timeout.ms", std::to_string(std::min<int64_t>(*millis, 900'000)));
    given.emplace("socket.timeout.ms", std::to_string(std::min<int64_t>(*millis, 300'000)));
  }
}

void CheckKnown(const OptionMap& properties) {
  const std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)> trial(rd_kafka_conf_new(),
                                                                           rd_kafka_conf_destroy);
  for (const auto& [key, value] : properties) {
    std::array<char, 512> reason{};
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(trial.get(), key.c_str(), value.c_str(), reason.data(), reason.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      throw UserError(
          "Unknown option 'properties.{}'. It is neither one of librdkafka's properties, nor one "
          "of the Java client's that Moulin can translate.",
          key);
    }
    if (result != RD_KAFKA_CONF_OK)
      throw UserError("Option 'properties.{}' is refused: {}.", key, reason.data());
  }
}

}  // namespace

std::optional<std::string> TakeProperty(OptionMap& properties, const std::string& key) {
  auto entry = properties.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

ClientSettings ClientSettings::From(OptionMap given) {
  ClientSettings settings{.servers = given.at("bootstrap.servers")};
  if (Trim(settings.servers).empty())
    throw UserError("Option 'properties.bootstrap.servers' is empty.");
  for (const char* key : kReserved) {
    if (given.contains(key)) throw UserError("Option 'properties.{}' can't be set.", key);
  }
  for (const char* key : kInert) {
    if (TakeProperty(given, key)) settings.inert.emplace_back(key);
  }
  settings.group = TakeProperty(given, "group.id");
  settings.offset_reset = TakeChoice(given, "auto.offset.reset", {"none", "earliest", "latest"});
  if (settings.offset_reset == "none") settings.offset_reset.clear();
  settings.commits_offsets =
      TakeChoice(given, "commit.offsets.on.checkpoint", {"true", "false"}) == "true";
  TranslateTuning(given);
  TranslateSecurity(given, settings);
  CheckKnown(given);
  settings.properties = std::move(given);
  return settings;
}

void ClientSettings::AnnounceInert() const {
  if (!inert.empty())
    Notice(fmt::format("These Kafka properties have no effect here: {}.", fmt::join(inert, ", ")));
}

}  // namespace moulin::kafka
