#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/utf8.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

// Cuts `text` at the first `separator`, and gives what followed it.
std::optional<Text> CutAt(Text& text, char separator) {
  const size_t at = text.find(separator);
  if (at == Text::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

// As java.net.URL reads one, which knows only a few protocols.
struct Url {
  Text protocol;
  std::optional<Text> authority;
  std::optional<Text> user;
  Text host;
  Text file;
  Text path;
  std::optional<Text> query;
  std::optional<Text> fragment;
};

bool ReadAuthority(Text authority, Url& url) {
  url.authority = authority;
  if (const std::optional<Text> after_user = CutAt(authority, '@')) {
    url.user = std::exchange(authority, *after_user);
  }
  const size_t bracket = authority.starts_with('[') ? authority.find(']') : 0;
  url.host = authority.substr(0, authority.find(':', bracket));
  const Text port = authority.substr(std::min(url.host.size() + 1, authority.size()));
  return bracket != Text::npos && std::ranges::all_of(port, IsDigit);
}

std::optional<Url> ReadUrl(Text text) {
  Text protocol = TrimControls(text);
  std::optional<Text> rest = CutAt(protocol, ':');
  Url url;
  for (const Text known : {"http", "https", "ftp", "file", "mailto"}) {
    if (EqualsIgnoreCase(protocol, known)) url.protocol = known;
  }
  if (!rest || url.protocol.empty()) return std::nullopt;
  url.fragment = CutAt(*rest, '#');
  if (rest->starts_with("//")) {
    const size_t end = std::min(rest->find_first_of("/?", 2), rest->size());
    if (!ReadAuthority(rest->substr(2, end - 2), url)) return std::nullopt;
    rest->remove_prefix(end);
  }
  url.file = *rest;
  url.query = CutAt(*rest, '?');
  url.path = *rest;
  return url;
}

std::optional<Text> UrlPart(Text text, Text part) {
  const std::optional<Url> url = ReadUrl(text);
  if (!url) return std::nullopt;
  if (part == "HOST") return url->host;
  if (part == "PATH") return url->path;
  if (part == "QUERY") return url->query;
  if (part == "REF") return url->fragment;
  if (part == "PROTOCOL") return url->protocol;
  if (part == "FILE") return url->file;
  if (part == "AUTHORITY") return url->authority;
  return part == "USERINFO" ? url->user : std::nullopt;
}

std::optional<Text> UrlParameter(Text text, Text part, Text key) {
  for (std::optional<Text> rest = part == "QUERY" ? UrlPart(text, part) : std::nullopt; rest;) {
    Text name = *rest;
    rest = CutAt(name, '&');
    if (const std::optional<Text> value = CutAt(name, '='); value && name == key) return value;
  }
  return std::nullopt;
}

ExprPtr ResolveParseUrl(PendingCall& call) {
  Conform(call, std::vector<Parameter>(call.size() == 3 ? 3 : 2, kText));
  return call.Returning(Type::String());
}

Kernel CompileParseUrl(const Expr& call, const EvalContext& context) {
  return (call.args.size() == 3 ? EachRow<UrlParameter> : EachRow<UrlPart>)(call, context);
}

void UrlEncode(std::string& out, Text text) {
  for (const char c : text) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (is_letter || IsDigit(c) || Text(".-*_ ").find(c) != Text::npos) {
      out += c == ' ' ? '+' : c;
    } else {
      fmt::format_to(std::back_inserter(out), "%{:02X}", static_cast<uint8_t>(c));
    }
  }
}

bool UrlDecode(std::string& out, Text text) {
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<uint8_t>(text[i] == '+' ? ' ' : text[i]);
    if (byte == '%') {
      const char* digits = text.data() + i + 1;
      i += 2;
      if (i >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return false;
    }
    out += static_cast<char>(byte);
  }
  if (ValidUtf8Prefix(out) < out.size()) AppendWellFormed(out, std::exchange(out, ""));
  return true;
}

}  // namespace

Functions UrlFunctions() {
  return {
      {"PARSE_URL", "PARSE_URL(url, part [, key])",
       "The `'PROTOCOL'`, `'AUTHORITY'`, `'USERINFO'`, `'HOST'`, `'FILE'`, `'PATH'`, `'QUERY'` or "
       "`'REF'` of an http, https, ftp, file or mailto URL; or one key's value in its `'QUERY'`.",
       ResolveParseUrl, CompileParseUrl},
      {"URL_ENCODE", "URL_ENCODE(text)", "As an HTML form encodes it, with `+` for a space.",
       Signature({kText}, Type::String()), EachRow<UrlEncode>},
      {"URL_DECODE", "URL_DECODE(text)", "The reverse, or NULL if an escape is malformed.",
       Signature({kText}, Type::String()), EachRow<UrlDecode>},
  };
}

}  // namespace moulin
