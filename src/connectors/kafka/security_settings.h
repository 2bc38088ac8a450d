#pragma once

#include "connectors/kafka/client_settings.h"

namespace moulin::kafka {

// Replaces the Java client's SASL and TLS properties with librdkafka's, and notes in `settings`
// what is left to do on connecting. No message shows a secret.
void TranslateSecurity(OptionMap& properties, ClientSettings& settings);

}  // namespace moulin::kafka
