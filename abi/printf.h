// OpenCL's printf. A kernel only appends each call's values to a buffer, and the host formats them
// when the dispatch has ended.
//
// The buffer is an array of dwords. The first counts the bytes of the records that follow it, and
// the driver clears it before the dispatch. A call reserves its record by an atomic addition to
// that count. If the record does not fit, the call returns -1, and writes only a size of 0.
//
//   record:  its size in bytes, then each value; the first value is the format
//   value:   a PrintfValue, then its components, each padded to a dword
//
// A string is a pointer into the kernel's constant data (address::kConstantData).
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace genvk::abi {

/// The dword before each value of a record.
struct PrintfValue {
  enum class Kind : uint8_t { Integer, Float, Pointer };

  Kind kind = Kind::Integer;
  uint8_t component_bytes = 0;
  uint16_t components = 0;
};

/// The text of the buffer's records. `strings` is TranslatedKernel::printf_strings. The buffer may
/// hold anything: a conversion that has no value of its kind is printed as it was written.
std::string format_printf_buffer(std::span<const uint32_t> buffer,
                                 std::span<const uint8_t> strings);

}  // namespace genvk::abi
