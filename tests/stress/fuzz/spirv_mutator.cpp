// Changes whole words and instructions, since most changes to bytes only break a module's framing.
#include <algorithm>
#include <random>

#include "tests/stress/fuzz/fuzz_target.h"

namespace {

using Words = std::vector<uint32_t>;

constexpr size_t kHeaderWords = 5;
constexpr size_t kIdBoundWord = 3;
constexpr uint32_t kLengthShift = 16;
constexpr uint32_t kEdgeValues[] = {0,       1,          2,          3,          4,         8,
                                    16,      32,         64,         255,        0x10000,   1 << 24,
                                    1 << 30, 0x7fffffff, 0x80000000, 0xfffffffc, 0xffffffff};

/// Leaves out whatever follows the last whole instruction.
std::vector<Words> split(const Words& module) {
  std::vector<Words> instructions;
  for (size_t at = kHeaderWords; at < module.size();) {
    const size_t length = module[at] >> kLengthShift;
    if (length == 0 || length > module.size() - at) break;
    instructions.emplace_back(module.data() + at, module.data() + at + length);
    at += length;
  }
  return instructions;
}

void mutate(std::vector<Words>& instructions, uint32_t id_bound, std::minstd_rand& random) {
  const auto any = [&](auto& items) { return std::begin(items) + random() % std::size(items); };
  const auto target = any(instructions);
  Words other = *any(instructions);
  const size_t index = random() % target->size();
  uint32_t& word = (*target)[index];
  switch (random() % 11) {
    case 0: word = *any(kEdgeValues); break;
    case 1: word += random() % 9 - 4; break;
    case 2: word ^= 1U << random() % 16; break;
    case 3: word = random() % std::max(id_bound, 1U); break;
    case 4:
    case 5: word = other[std::min(index, other.size() - 1)]; break;
    case 6: target->push_back(*any(other)); break;
    case 7: target->resize(index + 1); break;
    case 8: std::iter_swap(target, any(instructions)); break;
    case 9: instructions.insert(target, std::move(other)); break;
    default: instructions.erase(target);
  }
}

}  // namespace

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  Words module = genvk::fuzz::words_of(data, size);
  std::vector<Words> instructions = split(module);
  if (instructions.empty() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);

  mutate(instructions, module[kIdBoundWord], random);
  module.resize(kHeaderWords);
  for (Words& instruction : instructions) {
    instruction[0] = instruction.size() << kLengthShift | (instruction[0] & 0xffff);
    module.insert(module.end(), instruction.begin(), instruction.end());
  }
  size = std::min(module.size() * sizeof(uint32_t), max_size);
  std::memcpy(data, module.data(), size);
  return size;
}
