#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "base/http_client.h"

namespace moulin::iceberg {

// Requests to a REST catalog, with its configuration and authentication. Thread-safe.
class RestClient {
 public:
  // Asks the server for its configuration.
  RestClient(const Clock& clock, OptionMap options);

  // The user's, with the server's defaults and overrides.
  const OptionMap& options() const { return options_; }

  // `path` follows the prefix, and is escaped. Only a GET is ever sent twice, unless the server
  // turned the first away for an expired token.
  HttpResponse Send(const std::string& method, std::string_view path, const std::string& body = "");

  // The body of a reply of success. Any other is an error that starts "Can't `action`".
  nlohmann::json Parse(const HttpResponse& response, std::string_view action) const;
  // For a reply that tells of failure. If the request `changes` anything, a server's fault leaves
  // the outcome unknown.
  Error Failure(const HttpResponse& response, std::string_view action, bool changes) const;

 private:
  HttpResponse SendPatiently(const HttpRequest& request);
  HttpResponse SendAuthenticated(HttpRequest request);
  void Authenticate(HttpRequest& request);
  void RenewToken();

  const Clock& clock_;
  OptionMap options_;
  std::string root_;
  std::mutex mutex_;
  HttpClient http_;
  std::string token_;
  int64_t renew_at_millis_ = kMaxTime;
  int64_t expires_at_millis_ = kMinTime;
};

}  // namespace moulin::iceberg
