#pragma once

// The framing of Avro's object container files.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace moulin {

inline constexpr std::string_view kAvroMagic("Obj\1", 4);
inline constexpr size_t kAvroSyncBytes = 16;
inline constexpr size_t kMaxAvroBlockBytes = 1 << 30;

using AvroMetadata = std::map<std::string, std::string>;

std::string MakeAvroHeader(const AvroMetadata& metadata, std::string_view sync_marker);

// `codec` is as 'avro.codec' spells it.
std::string CompressAvroBlock(std::string_view codec, std::string_view block);
std::string DecompressAvroBlock(std::string_view codec, std::string_view block);

}  // namespace moulin
