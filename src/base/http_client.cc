#include "base/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace moulin {
namespace {

constexpr size_t kMaxResponseBytes = 1 << 30;
constexpr long kMaxConnectMillis = 10'000;

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

CURL* NewHandle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  MOULIN_CHECK(started == CURLE_OK);
  return curl_easy_init();
}

size_t Receive(char* bytes, size_t /*one*/, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + count > kMaxResponseBytes) return CURL_WRITEFUNC_ERROR;
  body.append(bytes, count);
  return count;
}

HeaderList ListHeaders(const HttpRequest& request) {
  OptionMap headers = request.headers;
  if (request.signing && !request.signing->keys.session_token.empty()) {
    headers["x-amz-security-token"] = request.signing->keys.session_token;
  }
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    const std::string line = fmt::format("{}: {}", name, value);
    if (line.find_first_of("\r\n") != std::string::npos) {
      throw UserError("The HTTP header '{}' holds a line break.", name);
    }
    curl_slist_append(list.get(), line.c_str());
  }
  return list;
}

void Sign(CURL* curl, const HttpRequest::Signing& signing) {
  const std::string scope = fmt::format("aws:amz:{}:{}", signing.region, signing.service);
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scope.c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, signing.keys.id.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, signing.keys.secret.c_str());
}

void SetCertificates(CURL* curl, const HttpRequest& request) {
  if (!request.authorities_path.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, request.authorities_path.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (request.identity_path.empty()) return;
  curl_easy_setopt(curl, CURLOPT_SSLCERT, request.identity_path.c_str());
  curl_easy_setopt(curl, CURLOPT_SSLCERTTYPE, "P12");
  curl_easy_setopt(curl, CURLOPT_KEYPASSWD, request.identity_password.c_str());
}

}  // namespace

HttpClient::HttpClient() : handle_(NewHandle(), curl_easy_cleanup) { MOULIN_CHECK(handle_); }

HttpResponse HttpClient::Send(const HttpRequest& request) {
  CURL* curl = handle_.get();
  const HeaderList headers = ListHeaders(request);
  const bool is_repeatable = request.method == "GET" || request.method == "DELETE";
  const auto timeout_millis = static_cast<long>(request.timeout.count());
  HttpResponse response;
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "moulin/" MOULIN_VERSION);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_millis);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, std::min(timeout_millis, kMaxConnectMillis));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  // When a connection that was used before dies, libcurl sends the request again unasked.
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, is_repeatable ? 0L : 1L);
  if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }
  if (request.signing) Sign(curl, *request.signing);
  SetCertificates(curl, request);

  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    const bool is_mistake = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
                            code == CURLE_PEER_FAILED_VERIFICATION ||
                            code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM;
    const bool was_not_sent = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST;
    const ErrorKind kind = is_mistake                      ? ErrorKind::kUser
                           : is_repeatable || was_not_sent ? ErrorKind::kRetryable
                                                           : ErrorKind::kOutcomeUnknown;
    throw Error(kind, fmt::format("No reply to {} {}: {}.", request.method, request.url,
                                  curl_easy_strerror(code)));
  }
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = static_cast<int>(status);
  return response;
}

std::string EscapeUrlPart(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    const bool is_plain =
        (byte < 0x80 && std::isalnum(byte) != 0) || c == '-' || c == '_' || c == '.' || c == '~';
    escaped += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace moulin
