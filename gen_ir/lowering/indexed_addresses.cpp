// Lowers device addresses where the kernel, and not the driver, chooses GPU addresses (no softpin).
// A device address then holds an allocation's index in its high bits and an offset in its low
// dword. The driver keeps a table of where each allocation starts:
//
//   gpu_address = table[address >> abi::kAllocationShift] + low_dword(address)
//
// Adding a small offset to a pointer cannot change its index. So for `pointer + 4 * i`, the table
// is read with the index of `pointer`. That read is often uniform and shared by many accesses, and
// the high half of the sum is never computed.

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "abi/driver_buffers.h"
#include "gen_ir/lowering/driver_buffers.h"

namespace genvk::ir {

namespace {

/// This many terms of kSmallTermBits bits, plus an offset within the allocation, stay within half
/// of the address range that one index has.
constexpr uint32_t kMaxTerms = 7;
constexpr uint32_t kSmallTermBits = abi::kAllocationShift - 4;
constexpr uint32_t kMaxTermDepth = 4;

uint32_t magnitude_bits(uint64_t bits) {
  return std::bit_width(static_cast<int64_t>(bits) < 0 ? -bits : bits);
}

/// Returns an n such that the value, read as signed, lies between -2^n and 2^n.
uint32_t magnitude_bits(const Function& function, Value value, uint32_t depth = 0) {
  if (const auto bits = function.as_constant(value)) return magnitude_bits(*bits);
  if (depth == kMaxTermDepth) return 64;
  const auto of_operand = [&](uint32_t index) {
    return magnitude_bits(function, function.operand(value, index), depth + 1);
  };
  switch (function.op(value)) {
    case Op::ZeroExtend:
    case Op::SignExtend: return size_in_bits(function.type(function.operand(value, 0)));
    case Op::IAdd:
    case Op::ISub: return std::max(of_operand(0), of_operand(1)) + 1;
    case Op::IMul: return of_operand(0) + of_operand(1);
    case Op::Shl:
      return of_operand(0) + function.as_constant(function.operand(value, 1)).value_or(63) % 64;
    default: return 64;
  }
}

/// Strips the small terms from a sum. What is left has the same allocation index.
Value base_pointer(const Function& function, Value address) {
  for (uint32_t term = 0; term < kMaxTerms && function.op(address) == Op::IAdd; ++term) {
    const auto is_small = [&](uint32_t index) {
      return magnitude_bits(function, function.operand(address, index)) <= kSmallTermBits;
    };
    if (!is_small(1) && !is_small(0)) break;
    address = function.operand(address, is_small(1) ? 0 : 1);
  }
  return address;
}

Value gpu_address(Shader& shader, Builder& b, Value address) {
  const Value high = b.unpack(Type::B32, base_pointer(shader.function, address), 1);
  const Value allocation = b(Op::UShr, high, b.u32(abi::kAllocationShift - 32));
  const Value start =
      read_driver_buffer(shader, b, abi::DriverBuffer::AllocationTable,
                         b(Op::IMul, allocation, b.u32(abi::kAllocationEntryBytes)));
  return b(Op::IAdd, start, b.resize(Type::B32, address));
}

Op buffer_form_of(Op global) {
  if (global == Op::LoadGlobal) return Op::LoadBuffer;
  return global == Op::StoreGlobal ? Op::StoreBuffer : Op::AtomicBuffer;
}

}  // namespace

void lower_indexed_addresses(Shader& shader, bool through_surface) {
  Function& function = shader.function;
  Builder b(function);
  for (const Value access : function) {
    if (!is_global_access(function.op(access))) continue;
    b.stand_in_for(access);
    const Value address = gpu_address(shader, b, function.operand(access, 0));
    if (!through_surface) {
      function.set_operand(access, 0, b.resize(Type::B64, address));
      continue;
    }
    std::vector<Value> operands{driver_descriptor(shader, b, abi::DriverBuffer::AddressSpace),
                                address};
    const std::span<const Value> values = function.operands(access).subspan(1);
    operands.insert(operands.end(), values.begin(), values.end());
    function[access].op = buffer_form_of(function.op(access));
    function.set_operands(access, operands);
  }
}

}  // namespace genvk::ir
