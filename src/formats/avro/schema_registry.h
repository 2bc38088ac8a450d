#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/http_client.h"
#include "formats/avro/avro_schema.h"

namespace moulin {

// The options that reach a registry, under one format's name.
struct RegistryOptions {
  explicit RegistryOptions(const std::string& format);
  OptionSpecs Specs() const;

  Option<std::string> url;
  Option<std::string> subject;
  Option<bool> auto_register;
  Option<std::string> basic_source;
  Option<std::string> user_info;
  Option<std::string> bearer_source;
  Option<std::string> token;
  Option<std::string> truststore;
  Option<std::string> keystore;
  Option<std::string> keystore_password;
};

// A client of Confluent's schema registry. It belongs to one task, and making one sends nothing.
//
// Only a sure answer that a schema is unknown or unusable is a data error. No answer is a retryable
// one, and a refusal is the user's.
class SchemaRegistry {
 public:
  SchemaRegistry(const RegistryOptions& specs, const OptionMap& options);

  std::shared_ptr<const AvroSchema> Fetch(int32_t id);
  // The schema's id under the subject. With `may_add`, it is registered if it is new.
  int32_t IdOf(const std::string& subject, const std::string& schema_json, bool may_add);

 private:
  HttpResponse Send(const std::string& path, std::string body = "");
  // Appends the definitions that `reply` refers to, and then its own.
  void Gather(const HttpResponse& reply, std::vector<std::string>& definitions,
              std::vector<std::string>& fetched);

  std::vector<std::string> urls_;
  HttpRequest model_;
  HttpClient client_;
};

}  // namespace moulin
