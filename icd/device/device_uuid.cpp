#include "icd/device/device_uuid.h"

#include <bit>
#include <cstdio>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace genvk::icd {
namespace {

using Bytes = std::vector<uint8_t>;

/// Appends the low `count` bytes of `value`, lowest first.
void append(Bytes& bytes, uint32_t value, size_t count) {
  for (size_t i = 0; i < count; ++i) bytes.push_back(value >> 8 * i);
}

/// The first 16 bytes of SHA-1 (FIPS 180-4), for a message of under 32 bytes. No other part of the
/// driver needs a cryptographic library.
Uuid short_sha1(Bytes message) {
  std::array<uint32_t, 80> schedule{};
  schedule[15] = 8 * message.size();
  message.push_back(0x80);
  for (size_t i = 0; i < message.size(); ++i) {
    schedule[i / 4] |= uint32_t{message[i]} << (24 - i % 4 * 8);
  }
  for (size_t t = 16; t < schedule.size(); ++t) {
    schedule[t] =
        std::rotl(schedule[t - 3] ^ schedule[t - 8] ^ schedule[t - 14] ^ schedule[t - 16], 1);
  }
  using State = std::array<uint32_t, 5>;
  constexpr State kInitial{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  constexpr uint32_t kConstants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
  State state = kInitial;
  for (size_t t = 0; t < schedule.size(); ++t) {
    const auto [a, b, c, d, e] = state;
    const uint32_t mixes[] = {(b & c) | (~b & d), b ^ c ^ d, (b & c) | (b & d) | (c & d),
                              b ^ c ^ d};
    const uint32_t sum = std::rotl(a, 5) + mixes[t / 20] + e + kConstants[t / 20] + schedule[t];
    state = {sum, a, std::rotl(b, 30), c, d};
  }
  Uuid digest;
  for (size_t i = 0; i < digest.size(); ++i) {
    digest[i] = (kInitial[i / 4] + state[i / 4]) >> (24 - i % 4 * 8);
  }
  return digest;
}

/// The UUID that Mesa 22.0 to 23.0 reports.
Uuid hashed_uuid_of(const device::Node& node) {
  Bytes bytes;
  const auto [domain, bus, device, function] = node.pci_address;
  append(bytes, domain, 2);
  for (const uint32_t part : {bus, device, function}) append(bytes, part, 1);
  for (const char letter : std::string_view("INTEL")) bytes.push_back(letter);
  append(bytes, node.gpu.pci_id, 2);
  append(bytes, node.pci_revision, 1);
  append(bytes, node.revision, 4);
  return short_sha1(bytes);
}

/// Mesa's manifest gives the patch version of its Vulkan headers, which reached 241 in Mesa 23.1.
/// Only the system's manifest counts, since a UUID must be the same in every process.
bool has_older_mesa() {
  constexpr unsigned kFirstAgreeingHeaders = 241;
  for (const char* name : {"intel_icd.x86_64.json", "intel_icd.json"}) {
    std::ifstream manifest(std::string("/usr/share/vulkan/icd.d/") + name);
    for (std::string line; std::getline(manifest, line);) {
      unsigned headers = 0;
      if (std::sscanf(line.c_str(), R"( "api_version" : "1.%*u.%u)", &headers) == 1) {
        return headers < kFirstAgreeingHeaders;
      }
    }
  }
  return false;
}

}  // namespace

Uuid device_uuid_of(const device::Node& node) {
  return has_older_mesa() ? hashed_uuid_of(node) : agreed_uuid_of(node);
}

}  // namespace genvk::icd
