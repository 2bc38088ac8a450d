#include "connectors/kafka/key_stores.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include <memory>

#include "base/bytes.h"
#include "base/error.h"
#include "base/storage.h"

namespace moulin::kafka {
namespace {

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* object) { kFree(object); })>;

template <typename Write>
std::string ToPem(Write write) {
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  write(out.get());
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

std::string CertificateToPem(const X509* certificate) {
  return ToPem([&](BIO* out) { PEM_write_bio_X509(out, certificate); });
}

PemContents ReadPkcs12(std::string_view bytes, const std::string& password) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  const Owned<PKCS12, PKCS12_free> store(d2i_PKCS12(nullptr, &start, std::ssize(bytes)));
  if (!store) throw UserError("It is not a PKCS12, JKS or PEM file.");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(store.get(), password.c_str(), &key, &own, &others) != 1) {
    const bool is_password_wrong = PKCS12_verify_mac(store.get(), password.c_str(), -1) != 1;
    throw UserError("{}", is_password_wrong
                              ? "Its password is wrong."
                              : "Its encryption is out of date. Export it again, with Java 17.");
  }
  PemContents contents;
  if (key != nullptr) {
    contents.key = ToPem([&](BIO* out) {
      PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
    });
  }
  if (own != nullptr) contents.certificates = CertificateToPem(own);
  for (int i = 0; i < sk_X509_num(others); ++i)
    contents.certificates += CertificateToPem(sk_X509_value(others, i));
  EVP_PKEY_free(key);
  X509_free(own);
  sk_X509_pop_free(others, X509_free);
  return contents;
}

// After its magic number and version come the count of entries, and for each a tag, a name and a
// time. A key's entry goes on with the key and a chain, and any other with one certificate.
PemContents ReadJksCertificates(std::string_view bytes) {
  ByteReader in(bytes.substr(4));
  const auto number = [&](size_t width) {
    size_t value = 0;
    for (const char byte : in.Raw(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  };
  const bool names_types = number(4) == 2;
  PemContents contents;
  for (size_t entries = number(4); entries > 0; --entries) {
    const bool is_key = number(4) == 1;
    in.Raw(number(2) + sizeof(int64_t));
    if (is_key) in.Raw(number(4));
    for (size_t chain = is_key ? number(4) : 1; chain > 0; --chain) {
      if (names_types) in.Raw(number(2));
      const std::string_view der = in.Raw(number(4));
      const auto* start = reinterpret_cast<const unsigned char*>(der.data());
      const Owned<X509, X509_free> certificate(d2i_X509(nullptr, &start, std::ssize(der)));
      if (!certificate) throw UserError("It holds a certificate that is damaged.");
      contents.certificates += CertificateToPem(certificate.get());
    }
  }
  return contents;
}

PemContents SplitPem(std::string_view text) {
  PemContents contents;
  for (size_t begin = text.find("-----BEGIN"); begin != std::string_view::npos;) {
    const size_t next = text.find("-----BEGIN", begin + 1);
    const std::string_view block = text.substr(begin, next - begin);
    (block.starts_with("-----BEGIN CERTIFICATE") ? contents.certificates : contents.key) += block;
    begin = next;
  }
  return contents;
}

}  // namespace

PemContents ReadKeyStore(const KeyStore& store) {
  try {
    const std::string bytes = Storage::Local().ReadAll(store.path);
    if (bytes.starts_with("\xFE\xED\xFE\xED")) return ReadJksCertificates(bytes);
    if (bytes.find("-----BEGIN") != std::string::npos) return SplitPem(bytes);
    return ReadPkcs12(bytes, store.password);
  } catch (const Error& error) {
    ERR_clear_error();
    throw UserError("Can't read the store '{}': {}", store.path, error.message());
  }
}

}  // namespace moulin::kafka
