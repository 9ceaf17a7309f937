// What each fuzzer defines. A sanitizer's report, or an exception that escapes, is a finding.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
}
// NOLINTEND(readability-identifier-naming)

namespace genvk::fuzz {

inline void require(bool holds, const std::string& property) {
  if (!holds) throw std::logic_error("it does not hold that " + property);
}

inline std::vector<uint32_t> words_of(const uint8_t* data, size_t size) {
  std::vector<uint32_t> words(size / sizeof(uint32_t));
  if (!words.empty()) std::memcpy(words.data(), data, words.size() * sizeof(uint32_t));
  return words;
}

}  // namespace genvk::fuzz
