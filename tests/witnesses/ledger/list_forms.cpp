// Prints the distinct forms in a folder of kernels, as `gensim --dump-kernels` writes them.
//
// Each whole form follows "whole: " and the number of times that such an instruction ran, which is
// 0 without `gensim --count-executions`. Every other line is the form of one aspect.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <vector>

#include "hardware/gpu.h"
#include "hardware/isa/encoding.h"
#include "tests/witnesses/ledger/forms.h"

namespace genvk {
namespace {

using hw::Instruction;
using hw::Operand;

struct Listing {
  Forms aspects;
  std::map<std::string, uint64_t> executions;  ///< By whole form.
};

/// The constant bits of each dword of a0. Every compiler sets a descriptor just before its send.
class AddressRegister {
 public:
  void note(const Instruction& inst) {
    if (!inst.has(hw::kDestination) || !inst.dst.is(hw::Arf::Address)) return;
    uint32_t bits = 0;
    for (const Operand& source : std::span(inst.src).first(inst.source_count())) {
      if (source.is(hw::Arf::Address)) bits |= dwords_[source.subreg / 4];
      if (source.is_immediate() && inst.opcode != hw::Opcode::And) bits |= source.immediate;
    }
    dwords_[inst.dst.subreg / 4] = bits;
  }

  hw::SendFields resolve(hw::SendFields fields) const {
    if (fields.indirect_descriptor) fields.descriptor = dwords_[0];
    if (fields.indirect_extended) fields.extended = dwords_[fields.extended_subreg];
    return fields;
  }

 private:
  std::array<uint32_t, 8> dwords_{};
};

/// Returns how often the instruction at each offset ran, over all the kernel's dispatches.
std::map<size_t, uint64_t> read_executions(const std::filesystem::path& kernel) {
  std::map<size_t, uint64_t> executions;
  std::ifstream file(kernel.string() + ".counts");
  size_t offset = 0;
  char colon = 0;
  for (uint64_t count = 0; file >> offset >> colon >> count;) executions[offset] += count;
  return executions;
}

void add_kernel(const std::filesystem::path& path, const hw::Traits& traits, Listing& listing) {
  std::ifstream file(path, std::ios::binary);
  const std::vector<uint8_t> code(std::istreambuf_iterator<char>(file), {});
  std::map<size_t, uint64_t> executions = read_executions(path);
  AddressRegister address;
  for (size_t offset = 0; offset < code.size();) {
    const hw::Decoded decoded = hw::decode(std::span(code).subspan(offset), traits);
    if (!decoded.error.empty()) throw std::runtime_error(path.string() + " does not decode");
    const Instruction& inst = decoded.inst;
    const hw::SendFields send = address.resolve(inst.send);
    add_aspects(inst, send, traits, listing.aspects);
    listing.executions[whole_form(inst, send, traits)] += executions[offset];
    address.note(inst);
    offset += decoded.size;
  }
}

}  // namespace
}  // namespace genvk

int main(int argc, char** argv) try {
  const genvk::hw::Gpu* gpu = argc == 3 ? genvk::hw::find_gpu(argv[1]) : nullptr;
  if (gpu == nullptr) throw std::runtime_error("usage: list_forms GPU FOLDER");
  genvk::Listing listing;
  for (const auto& entry : std::filesystem::directory_iterator(argv[2])) {
    if (entry.path().extension() == ".bin") genvk::add_kernel(entry, gpu->traits, listing);
  }
  for (const std::string& form : listing.aspects) fmt::print("{}\n", form);
  for (const auto& [form, count] : listing.executions) fmt::print("whole: {} {}\n", count, form);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "list_forms: %s\n", error.what());
  return 2;
}
