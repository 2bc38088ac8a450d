#include "connectors/kafka/security_settings.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace moulin::kafka {
namespace {

// One entry of JAAS: `package.Module required key="value" …;`
struct Login {
  std::string module;  // without its package, which a connector's jar may have moved
  OptionMap options;
};

Error BadJaas() {
  return UserError(
      "Option 'properties.sasl.jaas.config' must be one login module, as in: PlainLoginModule "
      "required username=\"…\" password=\"…\";");
}

// The text in quotes at the start of `rest`. Flink's manual puts a backslash before each quote.
std::string TakeQuoted(std::string_view& rest, std::string_view quote) {
  std::string text;
  for (rest.remove_prefix(quote.size()); !rest.starts_with(quote); rest.remove_prefix(1)) {
    if (rest.starts_with('\\')) rest.remove_prefix(1);
    if (rest.empty()) throw BadJaas();
    text += rest[0];
  }
  rest.remove_prefix(quote.size());
  return text;
}

std::string TakeWord(std::string_view& rest) {
  rest = Trim(rest);
  for (const std::string_view quote : {"\"", "'", "\\\""}) {
    if (rest.starts_with(quote)) return TakeQuoted(rest, quote);
  }
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n=;"));
  if (word.empty()) throw BadJaas();
  rest.remove_prefix(word.size());
  return std::string(word);
}

Login ParseJaas(std::string_view rest) {
  const std::string module = TakeWord(rest);
  Login login{module.substr(module.rfind('.') + 1)};
  TakeWord(rest);  // with one module, its flag makes no difference
  for (rest = Trim(rest); !rest.empty() && rest != ";"; rest = Trim(rest)) {
    const std::string key = TakeWord(rest);
    rest = Trim(rest);
    if (!rest.starts_with('=')) throw BadJaas();
    rest.remove_prefix(1);
    login.options[key] = TakeWord(rest);
  }
  return login;
}

void TranslateLogin(Login login, OptionMap& properties) {
  const auto move = [&](const char* java, const char* ours) {
    if (const std::optional<std::string> value = TakeProperty(login.options, java))
      properties[ours] = *value;
  };
  if (login.module == "PlainLoginModule" || login.module == "ScramLoginModule") {
    move("username", "sasl.username");
    move("password", "sasl.password");
  } else if (login.module == "OAuthBearerLoginModule") {
    move("clientId", "sasl.oauthbearer.client.id");
    move("clientSecret", "sasl.oauthbearer.client.secret");
    move("scope", "sasl.oauthbearer.scope");
    std::string extensions;
    for (const auto& [name, value] : WithoutPrefix(login.options, "extension_")) {
      extensions += fmt::format("{}{}={}", extensions.empty() ? "" : ",", name, value);
      login.options.erase("extension_" + name);
    }
    if (!extensions.empty()) properties["sasl.oauthbearer.extensions"] = extensions;
  } else if (login.module != "IAMLoginModule") {
    throw UserError(
        "Option 'properties.sasl.jaas.config' must name PlainLoginModule, ScramLoginModule, "
        "OAuthBearerLoginModule or IAMLoginModule.");
  }
  if (login.options.empty()) return;
  throw UserError("Option 'properties.sasl.jaas.config' sets '{}', which is not supported.{}",
                  login.options.begin()->first,
                  login.options.begin()->first.starts_with("aws")
                      ? " Choose a profile, with any role to assume, by AWS_PROFILE."
                      : "");
}

void TranslateSasl(OptionMap& properties, ClientSettings& settings) {
  if (const std::optional<std::string> jaas = TakeProperty(properties, "sasl.jaas.config"))
    TranslateLogin(ParseJaas(*jaas), properties);
  for (const char* key :
       {"sasl.client.callback.handler.class", "sasl.login.callback.handler.class"}) {
    const std::optional<std::string> handler = TakeProperty(properties, key);
    if (!handler) continue;
    const std::string name = handler->substr(handler->rfind('.') + 1);
    if (name == "IAMClientCallbackHandler" || name == "IAMOAuthBearerLoginCallbackHandler") {
      settings.uses_msk_iam = true;
    } else if (name == "OAuthBearerLoginCallbackHandler") {
      properties["sasl.oauthbearer.method"] = "oidc";
    } else {
      throw UserError("Option 'properties.{}' names a Java class, which can't be run.", key);
    }
  }
  const auto mechanism = properties.find("sasl.mechanism");
  settings.uses_msk_iam |= mechanism != properties.end() && mechanism->second == "AWS_MSK_IAM";
  if (settings.uses_msk_iam) properties["sasl.mechanism"] = "OAUTHBEARER";
}

// Its kind is told from its content, as Java does.
std::optional<KeyStore> TakeStore(OptionMap& properties, const std::string& name) {
  const std::optional<std::string> path = TakeProperty(properties, name + ".location");
  const std::optional<std::string> password = TakeProperty(properties, name + ".password");
  TakeProperty(properties, name + ".type");
  if (!path) return std::nullopt;
  return KeyStore{*path, password.value_or("")};
}

void TranslateTls(OptionMap& properties, ClientSettings& settings) {
  settings.trust_store = TakeStore(properties, "ssl.truststore");
  settings.key_store = TakeStore(properties, "ssl.keystore");
  static constexpr std::pair<const char*, const char*> kInline[] = {
      {"ssl.truststore.certificates", "ssl.ca.pem"},
      {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
      {"ssl.keystore.key", "ssl.key.pem"}};
  for (const auto& [java, ours] : kInline) {
    if (const std::optional<std::string> pem = TakeProperty(properties, java))
      properties[ours] = *pem;
  }
  const auto check = properties.find("ssl.endpoint.identification.algorithm");
  if (check != properties.end() && Trim(check->second).empty()) check->second = "none";
  const std::optional<std::string> versions = TakeProperty(properties, "ssl.enabled.protocols");
  if (versions && versions->find("TLSv1.2") == std::string::npos) {
    throw UserError(
        "Option 'properties.ssl.enabled.protocols' must allow TLSv1.2. The newest version that "
        "the broker has is always used.");
  }
}

}  // namespace

void TranslateSecurity(OptionMap& properties, ClientSettings& settings) {
  TranslateSasl(properties, settings);
  TranslateTls(properties, settings);
}

}  // namespace moulin::kafka
