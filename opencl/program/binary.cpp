#include "opencl/program/binary.h"

#include "support/archive.h"

namespace genvk::opencl {
namespace {

/// The target's macros have shaped the SPIR-V. The text must change whenever the format does.
Hash stamp_of(const toolchain::Target& target) {
  Writer fields;
  fields(std::string("genvk OpenCL binary 2"), target.address_bits, target.extensions,
         target.features);
  return checksum_of(fields.bytes());
}

}  // namespace

std::vector<std::byte> save_binary(const Code& code, const toolchain::Target& target) {
  if (code.type == CL_PROGRAM_BINARY_TYPE_NONE) return {};
  return seal(stamp_of(target), code.type, code.spirv, uint8_t{code.relaxed_math});
}

std::optional<Code> load_binary(std::span<const std::byte> binary,
                                const toolchain::Target& target) {
  Hash stamp;
  Code code;
  uint8_t relaxed_math = 0;
  if (!unseal(binary, stamp, code.type, code.spirv, relaxed_math) || stamp != stamp_of(target)) {
    return std::nullopt;
  }
  code.relaxed_math = relaxed_math != 0;
  return code;
}

}  // namespace genvk::opencl
