#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"

namespace moulin::kafka {

// A file of certificates or keys, as Java clients are given them.
struct KeyStore {
  std::string path;
  std::string password;
};

// What a table's `properties.*` come to, in librdkafka's terms.
struct ClientSettings {
  // Takes the Java client's properties and librdkafka's own, without their prefix. Reads no file.
  static ClientSettings From(OptionMap given);

  // Tells the user of the properties that were accepted but change nothing.
  void AnnounceInert() const;

  OptionMap properties;
  std::string servers;
  std::optional<KeyStore> trust_store;
  std::optional<KeyStore> key_store;
  // Whether to sign in with tokens for Amazon MSK.
  bool uses_msk_iam = false;
  // The connector honours these itself.
  std::optional<std::string> group;
  std::string offset_reset;  // "earliest", "latest", or empty for an error
  bool commits_offsets = true;
  std::vector<std::string> inert;
};

// Removes a property, and gives its value.
std::optional<std::string> TakeProperty(OptionMap& properties, const std::string& key);

}  // namespace moulin::kafka
