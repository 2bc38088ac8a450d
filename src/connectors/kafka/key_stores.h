#pragma once

#include <string>

#include "connectors/kafka/client_settings.h"

namespace moulin::kafka {

struct PemContents {
  std::string key;  // may be empty
  std::string certificates;
};

// Reads a PEM or PKCS12 file, or the certificates of a JKS file.
PemContents ReadKeyStore(const KeyStore& store);

}  // namespace moulin::kafka
