#include "formats/avro/schema_registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/text/bad_text.h"

namespace moulin {
namespace {

using Json = nlohmann::json;

constexpr int kSchemaNotFound = 40403;
constexpr size_t kMaxReferences = 200;

// Null unless the body is an object with that member.
Json MemberOf(const HttpResponse& reply, const char* name) {
  Json body = Json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  return body.is_object() ? std::move(body[name]) : Json();
}

Error Refused(const HttpResponse& reply, std::string_view what) {
  const Json message = MemberOf(reply, "message");
  const bool is_denied = reply.status == 401 || reply.status == 403;
  return UserError("The schema registry did not {}: HTTP {}, {}{}", what, reply.status,
                   message.is_string() ? message.get<std::string>() : Excerpt(reply.body),
                   is_denied ? " Check the credentials." : "");
}

std::string Authorization(const RegistryOptions& specs, const OptionMap& options) {
  if (specs.user_info.IsSet(options) && specs.token.IsSet(options)) {
    throw UserError("Options '{}' and '{}' can't both be set.", specs.user_info.key,
                    specs.token.key);
  }
  if (specs.token.IsSet(options) || specs.bearer_source.IsSet(options)) {
    return "Bearer " + specs.token.Get(options);
  }
  if (!specs.user_info.IsSet(options) && !specs.basic_source.IsSet(options)) return "";
  std::string header = "Basic ";
  AppendBase64(header, specs.user_info.Get(options));
  return header;
}

}  // namespace

RegistryOptions::RegistryOptions(const std::string& format)
    : url({
          .key = format + ".url",
          .description = "The schema registry's address, or several with commas between them.",
          .aliases = {format + ".schema-registry.url"},
      }),
      subject({
          .key = format + ".subject",
          .description = "The subject that a written schema is registered under. On Kafka it is "
                         "TOPIC-value or TOPIC-key by default.",
          .aliases = {format + ".schema-registry.subject"},
      }),
      auto_register({
          .key = format + ".properties.auto.register.schemas",
          .default_text = "true",
          .description = "If false, the written schema must be registered already.",
      }),
      basic_source({
          .key = format + ".basic-auth.credentials-source",
          .description = "Where the user and password come from.",
          .choices = {"user_info"},
          .aliases = {format + ".properties.basic.auth.credentials.source"},
      }),
      user_info({
          .key = format + ".basic-auth.user-info",
          .description = "The registry's credentials, as 'user:password'.",
          .aliases = {format + ".properties.basic.auth.user.info"},
      }),
      bearer_source({
          .key = format + ".bearer-auth.credentials-source",
          .description = "Where the bearer token comes from.",
          .choices = {"static_token"},
      }),
      token({.key = format + ".bearer-auth.token", .description = "The registry's bearer token."}),
      truststore({
          .key = format + ".ssl.truststore.location",
          .description = "A PEM file of the authorities to trust, in place of the system's.",
      }),
      keystore({
          .key = format + ".ssl.keystore.location",
          .description = "A PKCS12 file of the client's certificate and key.",
      }),
      keystore_password({
          .key = format + ".ssl.keystore.password",
          .description = "That file's password.",
      }) {}

OptionSpecs RegistryOptions::Specs() const {
  return {&url,           &subject, &auto_register, &basic_source, &user_info,
          &bearer_source, &token,   &truststore,    &keystore,     &keystore_password};
}

SchemaRegistry::SchemaRegistry(const RegistryOptions& specs, const OptionMap& options) {
  const std::string listed = specs.url.Get(options);
  // The address appears in messages.
  if (listed.find('@') != std::string::npos) {
    throw UserError("Option '{}' holds credentials. Move them to '{}'.", specs.url.key,
                    specs.user_info.key);
  }
  for (std::string_view url : SplitText(listed, ',')) {
    for (url = Trim(url); url.ends_with('/');) url.remove_suffix(1);
    if (!url.starts_with("http://") && !url.starts_with("https://")) {
      throw UserError("Option '{}' must start with http:// or https://.", specs.url.key);
    }
    urls_.emplace_back(url);
  }
  model_.timeout = Duration(10'000);
  model_.headers["Content-Type"] = "application/vnd.schemaregistry.v1+json";
  if (std::string header = Authorization(specs, options); !header.empty()) {
    model_.headers["Authorization"] = std::move(header);
  }
  model_.authorities_path = specs.truststore.Find(options).value_or("");
  model_.identity_path = specs.keystore.Find(options).value_or("");
  model_.identity_password = specs.keystore_password.Find(options).value_or("");
}

// Registering twice does no harm, so any request may be sent again.
HttpResponse SchemaRegistry::Send(const std::string& path, std::string body) {
  HttpRequest request = model_;
  request.method = body.empty() ? "GET" : "POST";
  request.body = std::move(body);
  std::string failure;
  for (size_t attempt = 0; attempt < urls_.size(); ++attempt) {
    request.url = urls_.front() + path;
    try {
      HttpResponse reply = client_.Send(request);
      if (reply.status < 500 && reply.status != 408 && reply.status != 429) return reply;
      failure = fmt::format("HTTP {} to {} {}.", reply.status, request.method, request.url);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUser) throw error.Within("The schema registry");
      failure = error.message();
    }
    std::ranges::rotate(urls_, urls_.begin() + 1);
  }
  throw RetryableError("The schema registry is not available: {}", failure);
}

void SchemaRegistry::Gather(const HttpResponse& reply, std::vector<std::string>& definitions,
                            std::vector<std::string>& fetched) {
  const Json schema = MemberOf(reply, "schema");
  if (reply.status != 200 || !schema.is_string()) throw Refused(reply, "give a schema");
  if (const Json type = MemberOf(reply, "schemaType"); type.is_string() && type != "AVRO") {
    throw DataError("It is of type {}, not Avro.", Excerpt(type.get<std::string>()));
  }
  for (Json& reference : MemberOf(reply, "references")) {
    if (!reference.is_object() || !reference["subject"].is_string() ||
        !reference["version"].is_number_integer()) {
      throw Refused(reply, "give a schema's references");
    }
    const std::string path = fmt::format("/subjects/{}/versions/{}",
                                         EscapeUrlPart(reference["subject"].get<std::string>()),
                                         reference["version"].get<int64_t>());
    if (std::ranges::count(fetched, path) > 0) continue;
    if (fetched.size() == kMaxReferences)
      throw DataError("It has over {} references.", kMaxReferences);
    fetched.push_back(path);
    Gather(Send(path), definitions, fetched);
  }
  definitions.push_back(schema.get<std::string>());
}

std::shared_ptr<const AvroSchema> SchemaRegistry::Fetch(int32_t id) {
  const HttpResponse reply = Send(fmt::format("/schemas/ids/{}", id));
  if (reply.status == 404 && MemberOf(reply, "error_code") == kSchemaNotFound) {
    throw DataError("The registry does not have it.");
  }
  std::vector<std::string> definitions;
  std::vector<std::string> fetched;
  Gather(reply, definitions, fetched);
  // A union's branch may use the names that those before it define.
  const auto all = AvroSchema::Parse(fmt::format("[{}]", fmt::join(definitions, ",")));
  if (all->members.size() != definitions.size()) throw DataError("It is malformed.");
  return all->members.back().schema;
}

int32_t SchemaRegistry::IdOf(const std::string& subject, const std::string& schema_json,
                             bool may_add) {
  const HttpResponse reply =
      Send(fmt::format("/subjects/{}{}", EscapeUrlPart(subject), may_add ? "/versions" : ""),
           Json{{"schema", schema_json}}.dump());
  const Json id = MemberOf(reply, "id");
  if (reply.status == 200 && id.is_number_integer()) return id.get<int32_t>();
  throw Refused(reply, fmt::format("{} the table's schema under '{}'",
                                   may_add ? "register" : "find", subject));
}

}  // namespace moulin
