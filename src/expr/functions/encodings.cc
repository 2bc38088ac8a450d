#include <openssl/evp.h>

#include <algorithm>
#include <charconv>

#include "base/base64.h"
#include "base/text.h"
#include "base/utf8.h"
#include "expr/characters.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"

namespace moulin {
namespace {

using enum Parameter::Kind;
using Text = std::string_view;

void AppendHex(std::string& out, Text bytes, Text digits) {
  for (const uint8_t byte : bytes) {
    out += digits[byte >> 4];
    out += digits[byte & 15];
  }
}

void BytesToHex(std::string& out, Text bytes) { AppendHex(out, bytes, "0123456789ABCDEF"); }

void NumberToHex(std::string& out, int64_t number) {
  fmt::format_to(std::back_inserter(out), "{:X}", static_cast<uint64_t>(number));
}

void NumberToBinary(std::string& out, int64_t number) {
  fmt::format_to(std::back_inserter(out), "{:b}", static_cast<uint64_t>(number));
}

ExprPtr ResolveHex(PendingCall& call) {
  call.RequireCount(1, 1);
  Conform(call, {call.type(0).IsInteger() ? kBigInt : kTextOrBinary});
  return call.Returning(Type::String().NotNull());
}

Kernel CompileHex(const Expr& call, const EvalContext& context) {
  return (call.args[0]->type.IsInteger() ? EachRow<NumberToHex> : EachRow<BytesToHex>)(call,
                                                                                       context);
}

// As Flink documents it, the first of an odd number of digits gives a zero byte.
bool HexToBytes(std::string& out, Text text) {
  for (size_t width = 2 - text.size() % 2; !text.empty(); width = 2) {
    uint8_t byte = 0;
    if (std::from_chars(text.data(), text.data() + width, byte, 16).ptr != text.data() + width)
      return false;
    out += static_cast<char>(width == 2 ? byte : 0);
    text.remove_prefix(width);
  }
  return true;
}

void Base64ToText(std::string& out, Text text) {
  if (!AppendFromBase64(out, text)) throw DataError("'{:.100}' is not Base64.", text);
}

enum class Charset : uint8_t { kAscii, kLatin1, kUtf8, kUtf16, kUtf16Big, kUtf16Little };

Charset CharsetNamed(Text name) {
  using enum Charset;
  static constexpr std::pair<Text, Charset> kNames[] = {
      {"UTF-8", kUtf8},   {"UTF8", kUtf8},         {"US-ASCII", kAscii},
      {"ASCII", kAscii},  {"ISO-8859-1", kLatin1}, {"LATIN1", kLatin1},
      {"UTF-16", kUtf16}, {"UTF-16BE", kUtf16Big}, {"UTF-16LE", kUtf16Little}};
  for (const auto& [known, charset] : kNames) {
    if (EqualsIgnoreCase(name, known)) return charset;
  }
  throw DataError(
      "Unknown character set '{}'. Use US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE "
      "or UTF-16LE.",
      name);
}

void Encode(std::string& out, Text text, Text charset_name) {
  const Charset charset = CharsetNamed(charset_name);
  if (charset == Charset::kUtf8) {
    out = text;
    return;
  }
  if (charset < Charset::kUtf8) {
    while (!text.empty()) {
      const char32_t c = TakeCodePoint(text);
      out += c < (charset == Charset::kAscii ? 0x80U : 0x100U) ? static_cast<char>(c) : '?';
    }
    return;
  }
  if (charset == Charset::kUtf16 && !text.empty()) out = "\xFE\xFF";
  const int first_shift = charset == Charset::kUtf16Little ? 0 : 8;
  ForEachUtf16Unit(text, [&](uint32_t unit) {
    out += static_cast<char>(unit >> first_shift);
    out += static_cast<char>(unit >> (8 - first_shift));
  });
}

void DecodeUtf16(std::string& out, Text bytes, bool little_endian) {
  const auto unit_at = [&](size_t offset) -> char32_t {
    if (offset + 2 > bytes.size()) return kReplacementCharacter;
    return static_cast<uint8_t>(bytes[offset + little_endian]) << 8 |
           static_cast<uint8_t>(bytes[offset + !little_endian]);
  };
  for (size_t offset = 0; offset < bytes.size(); offset += 2) {
    char32_t c = unit_at(offset);
    if ((c & 0xFC00) == 0xD800 && (unit_at(offset + 2) & 0xFC00) == 0xDC00) {
      offset += 2;
      c = 0x10000 + ((c & 0x3FF) << 10) + (unit_at(offset) & 0x3FF);
    }
    AppendUtf8(c >= 0xD800 && c < 0xE000 ? kReplacementCharacter : c, out);
  }
}

void Decode(std::string& out, Text bytes, Text charset_name) {
  const Charset charset = CharsetNamed(charset_name);
  if (charset == Charset::kUtf8) return AppendWellFormed(out, bytes);
  if (charset == Charset::kUtf16 &&
      (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))) {
    return DecodeUtf16(out, bytes.substr(2), bytes.starts_with('\xFF'));
  }
  if (charset > Charset::kUtf8) return DecodeUtf16(out, bytes, charset == Charset::kUtf16Little);
  for (const uint8_t byte : bytes) {
    AppendUtf8(charset == Charset::kAscii && byte >= 0x80 ? kReplacementCharacter : byte, out);
  }
}

// OpenSSL knows each algorithm by the name of its SQL function.
class Digest {
 public:
  explicit Digest(Text name)
      : algorithm_(EVP_MD_fetch(nullptr, std::string(name).c_str(), nullptr), EVP_MD_free),
        context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!algorithm_) throw UserError("This machine's OpenSSL does not offer {}.", name);
  }

  void operator()(std::string& out, Text bytes) const {
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    const bool done = EVP_DigestInit_ex2(context_.get(), algorithm_.get(), nullptr) == 1 &&
                      EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1 &&
                      EVP_DigestFinal_ex(context_.get(), digest, &size) == 1;
    MOULIN_CHECK(done);
    AppendHex(out, {reinterpret_cast<const char*>(digest), size}, "0123456789abcdef");
  }

 private:
  std::shared_ptr<EVP_MD> algorithm_;
  std::shared_ptr<EVP_MD_CTX> context_;
};

Function Hash(Text name, Text syntax, int hex_digits) {
  return {name, syntax, "The digest, in small hexadecimal digits.",
          Signature({kTextOrBinary}, Type(TypeId::kChar, hex_digits).NotNull()),
          [](const Expr& call, const EvalContext&) { return RowKernel(Digest(call.function)); }};
}

Kernel CompileSha2(const Expr&, const EvalContext&) {
  return RowKernel([digests = LastMade<Digest>()](std::string& out, Text bytes,
                                                  int32_t bits) mutable {
    if (bits != 224 && bits != 256 && bits != 384 && bits != 512) {
      throw DataError("SHA2 gives 224, 256, 384 or 512 bits, not {}.", bits);
    }
    digests.For("SHA" + std::to_string(bits), [](Text name) { return Digest(name); })(out, bytes);
  });
}

int32_t HashOfText(Text text) {
  int32_t hash = 0;
  ForEachUtf16Unit(text, [&](uint32_t unit) { hash = hash * 31 + static_cast<int32_t>(unit); });
  return hash < 0 ? -hash : hash;
}

int32_t HashOfInt(int32_t number) { return number; }
int32_t HashOfBigInt(int64_t number) { return static_cast<int32_t>(number ^ (number >> 32)); }

ExprPtr ResolveHashCode(PendingCall& call) {
  call.RequireCount(1, 1);
  const Type& type = call.type(0);
  Conform(call, {type.Is(TypeId::kBigInt) ? kBigInt : type.IsInteger() ? kInt : kText});
  return call.Returning(Type::Int().NotNull());
}

Kernel CompileHashCode(const Expr& call, const EvalContext& context) {
  const Type& type = call.args[0]->type;
  if (type.IsString()) return EachRow<HashOfText>(call, context);
  return (type.Is(TypeId::kInt) ? EachRow<HashOfInt> : EachRow<HashOfBigInt>)(call, context);
}

Kernel CompileUuid(const Expr&, const EvalContext& context) {
  return [random = context.environment.make_random()](Arguments& arguments) mutable {
    return GenerateText(arguments.rows(), {}, [&](std::string& out, int) { out = random.Uuid(); });
  };
}

}  // namespace

Functions EncodingFunctions() {
  const Type text = Type::String().NotNull();
  return {
      {"BIN", "BIN(integer)", "Its 64 bits as binary digits, without leading zeros.",
       Signature({kBigInt}, text), EachRow<NumberToBinary>},
      {"HEX", "HEX(integer), HEX(text)",
       "Its 64 bits, or its bytes, as capital hexadecimal digits.", ResolveHex, CompileHex},
      {"UNHEX", "UNHEX(text)",
       "The bytes that the hexadecimal digits spell, or NULL if they don't.",
       Signature({kText}, Type::Bytes()), EachRow<HexToBytes>},
      {"TO_BASE64", "TO_BASE64(text)", "Its bytes in Base64.", Signature({kTextOrBinary}, text),
       EachRow<AppendBase64>},
      {"FROM_BASE64", "FROM_BASE64(text)", "The string that the Base64 spells.",
       Signature({kTextOrBinary}, text), EachRow<Base64ToText>},
      {"ENCODE", "ENCODE(text, charset)",
       "Its bytes in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE or UTF-16LE.",
       Signature({kText, kText}, Type::Bytes()), EachRow<Encode>},
      {"DECODE", "DECODE(bytes, charset)", "The text that the bytes hold in that character set.",
       Signature({kBinary, kText}, Type::String()), EachRow<Decode>},
      Hash("MD5", "MD5(text)", 32),
      Hash("SHA1", "SHA1(text)", 40),
      Hash("SHA224", "SHA224(text)", 56),
      Hash("SHA256", "SHA256(text)", 64),
      Hash("SHA384", "SHA384(text)", 96),
      Hash("SHA512", "SHA512(text)", 128),
      {"SHA2", "SHA2(text, bits)", "The digest of 224, 256, 384 or 512 bits.",
       Signature({kTextOrBinary, kInt}, Type(TypeId::kVarchar, 128).NotNull()), CompileSha2},
      {"HASH_CODE", "HASH_CODE(text), HASH_CODE(integer)",
       "Java's hash code; for text, without its sign.", ResolveHashCode, CompileHashCode},
      {"UUID", "UUID()", "A new version 4 UUID. It is not fit to be a secret.",
       Signature({}, Type(TypeId::kChar, 36).NotNull()), CompileUuid, nullptr, false},
  };
}

}  // namespace moulin
