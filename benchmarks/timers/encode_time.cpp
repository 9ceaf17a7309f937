// encode_time GPU KERNEL...
//
// Prints how long encoding and compacting an instruction takes, over kernel binaries such as
// `gensim --dump-kernels` writes.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <stdexcept>
#include <vector>

#include "hardware/isa/encoding.h"
#include "support/files.h"

namespace {

using namespace genvk;

constexpr int kRepeats = 200;

/// Branches are left out, since their distances are those of compacted code.
void append_instructions(const std::string& path, const hw::Traits& traits,
                         std::vector<hw::Instruction>& program) {
  const std::string bytes = read_file(path);
  std::span code(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  while (!code.empty()) {
    const hw::Decoded decoded = hw::decode(code, traits);
    if (!decoded.error.empty())
      throw std::runtime_error(fmt::format("{}: {}", path, decoded.error));
    if (!decoded.inst.has(hw::kJip)) program.push_back(decoded.inst);
    code = code.subspan(decoded.size);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const hw::Gpu* gpu = argc > 2 ? hw::find_gpu(argv[1]) : nullptr;
  if (gpu == nullptr) throw std::runtime_error("usage: encode_time GPU KERNEL...");
  std::vector<hw::Instruction> program;
  for (const char* path : std::span(argv + 2, argc - 2))
    append_instructions(path, gpu->traits, program);

  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::nano> least = Clock::duration::max();
  size_t bytes = 0;
  for (int i = 0; i < kRepeats; ++i) {
    const Clock::time_point start = Clock::now();
    bytes = hw::assemble(program, gpu->traits).size();
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  const double count = program.size();
  fmt::print("{} instructions, {:.1f} ns and {:.1f} bytes each\n", program.size(),
             least.count() / count, bytes / count);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "encode_time: %s\n", error.what());
  return 2;
}
