#include "iceberg/rest_client.h"

#include <nlohmann/json.hpp>
#include <thread>

#include "base/s3_options.h"
#include "base/storage.h"
#include "base/text.h"
#include "iceberg/catalog_options.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

bool IsPassing(int status) { return status >= 500 || status == 408 || status == 429; }

std::string RootOf(const OptionMap& options) { return JoinPath(kCatalogUri.Get(options), "v1/"); }

// The server's own words, in the protocol's form or in OAuth2's.
std::string ReasonIn(const HttpResponse& response) {
  constexpr size_t kMaxBytes = 500;
  const Json body = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  for (const char* place : {"/error/message", "/error_description", "/error", "/message"}) {
    const Json::json_pointer pointer(place);
    if (body.contains(pointer) && body[pointer].is_string())
      return body[pointer].get<std::string>().substr(0, kMaxBytes);
  }
  return std::string(Trim(response.body).substr(0, kMaxBytes));
}

HttpRequest::Signing SigningOf(const OptionMap& options) {
  std::optional<std::string> region = kSigningRegion.Find(options);
  if (!region) region = kS3Region.Find(options);
  return {kSigningName.Get(options), region ? *region : DefaultAwsRegion(),
          kSigningKeyId.IsSet(options) || kSigningSecret.IsSet(options)
              ? AwsKeys{kSigningKeyId.Get(options), kSigningSecret.Get(options),
                        kSigningToken.Find(options).value_or("")}
              : DefaultAwsKeys()};
}

std::string TokenForm(const OptionMap& options) {
  const std::string credential = kCredential.Get(options);
  const size_t colon = credential.find(':');
  std::string form = "grant_type=client_credentials";
  if (colon != std::string::npos)
    form += "&client_id=" + EscapeUrlPart(credential.substr(0, colon));
  form += "&client_secret=" + EscapeUrlPart(credential.substr(colon + 1));
  for (const Option<std::string>* option : {&kOAuthScope, &kOAuthAudience, &kOAuthResource}) {
    if (const std::optional<std::string> value = option->Find(options))
      form += fmt::format("&{}={}", option->key, EscapeUrlPart(*value));
  }
  return form;
}

}  // namespace

RestClient::RestClient(const Clock& clock, OptionMap options)
    : clock_(clock), options_(std::move(options)), token_(kToken.Find(options_).value_or("")) {
  if (kAuthType.Find(options_) == "none" &&
      (!token_.empty() || kCredential.IsSet(options_) || kSigV4.Get(options_))) {
    throw UserError("Option '{}' is 'none', but others say how to authenticate.", kAuthType.key);
  }
  if (token_.empty() && kCredential.IsSet(options_)) renew_at_millis_ = kMinTime;
  std::string url = RootOf(options_) + "config";
  if (const auto warehouse = kWarehouse.Find(options_))
    url += "?warehouse=" + EscapeUrlPart(*warehouse);
  const Json config = Parse(SendPatiently({.url = url}), "get the configuration");
  for (const std::string part : {"defaults", "overrides"}) {
    if (!config.contains(part)) continue;
    for (const auto& [key, value] : config[part].items()) {
      if (value.is_string() && (part == "overrides" || !options_.contains(key)))
        options_[key] = value;
    }
  }
  root_ = JoinPath(RootOf(options_), kRestPrefix.Find(options_).value_or(""));
}

HttpResponse RestClient::Send(const std::string& method, std::string_view path,
                              const std::string& body) {
  const HttpRequest request{.method = method, .url = JoinPath(root_, path), .body = body};
  return method == "GET" ? SendPatiently(request) : SendAuthenticated(request);
}

HttpResponse RestClient::SendPatiently(const HttpRequest& request) {
  for (const Duration pause : {Duration(50), Duration(250)}) {
    const int64_t start_millis = clock_.NowMillis();
    try {
      HttpResponse response = SendAuthenticated(request);
      if (!IsPassing(response.status)) return response;
    } catch (const Error& error) {
      const bool timed_out = clock_.NowMillis() - start_millis >= kRestTimeout.Get(options_);
      if (error.kind() != ErrorKind::kRetryable || timed_out) throw;
    }
    std::this_thread::sleep_for(pause);
  }
  return SendAuthenticated(request);
}

HttpResponse RestClient::SendAuthenticated(HttpRequest request) {
  const std::lock_guard lock(mutex_);
  request.timeout = Duration(kRestTimeout.Get(options_));
  request.headers = WithoutPrefix(options_, "header.");
  request.headers.try_emplace("X-Iceberg-Access-Delegation", "vended-credentials");
  if (!request.body.empty()) request.headers["Content-Type"] = "application/json";
  Authenticate(request);
  HttpResponse response = http_.Send(request);
  if ((response.status != 401 && response.status != 419) || !kCredential.IsSet(options_))
    return response;
  RenewToken();
  Authenticate(request);
  return http_.Send(request);
}

void RestClient::Authenticate(HttpRequest& request) {
  try {
    if (clock_.NowMillis() >= renew_at_millis_) RenewToken();
  } catch (const Error&) {
    if (clock_.NowMillis() >= expires_at_millis_) throw;
  }
  if (kSigV4.Get(options_) || kAuthType.Find(options_) == "sigv4")
    request.signing = SigningOf(options_);
  // A signature takes the usual header for itself.
  if (!token_.empty())
    request.headers[request.signing ? "Original-Authorization" : "Authorization"] =
        "Bearer " + token_;
}

void RestClient::RenewToken() {
  HttpRequest request{
      .method = "POST",
      .url = kOAuthServer.Find(options_).value_or(RootOf(options_) + "oauth/tokens"),
      .headers = WithoutPrefix(options_, "header."),
      .body = TokenForm(options_),
      .timeout = Duration(kRestTimeout.Get(options_))};
  const int64_t start_millis = clock_.NowMillis();
  HttpResponse response;
  try {
    response = http_.Send(request);
  } catch (const Error& error) {
    // It leaves nothing unknown of the request that the token is for.
    if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
    throw Error(ErrorKind::kRetryable, error.message());
  }
  Json reply = Parse(response, "get a token");
  if (!reply["access_token"].is_string()) throw RetryableError("{} gave no token.", request.url);
  token_ = reply["access_token"];
  renew_at_millis_ = expires_at_millis_ = kMaxTime;
  if (!reply["expires_in"].is_number()) return;
  const int64_t life_millis = reply["expires_in"].get<int64_t>() * 1000;
  renew_at_millis_ = start_millis + life_millis / 4 * 3;
  expires_at_millis_ = start_millis + life_millis;
}

Json RestClient::Parse(const HttpResponse& response, std::string_view action) const {
  if (response.status / 100 != 2) throw Failure(response, action, /*changes=*/false);
  Json body = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  if (body.is_object()) return body;
  throw RetryableError("Can't {}: the reply of the catalog at {} is not a JSON object.", action,
                       kCatalogUri.Get(options_));
}

Error RestClient::Failure(const HttpResponse& response, std::string_view action,
                          bool changes) const {
  const ErrorKind kind = !IsPassing(response.status)         ? ErrorKind::kUser
                         : changes && response.status != 429 ? ErrorKind::kOutcomeUnknown
                                                             : ErrorKind::kRetryable;
  return {kind, fmt::format("Can't {}: the catalog at {} replied with status {}. {}", action,
                            kCatalogUri.Get(options_), response.status, ReasonIn(response))};
}

}  // namespace moulin::iceberg
