#include "simulator/eu/fast/qword_steps.h"

#include <algorithm>
#include <functional>

namespace genvk::sim::eu {
namespace {

using hw::Condition;
using hw::Opcode;

/// The most lanes that an instruction has here: two registers of qwords.
constexpr unsigned kLanes = 8;
using Lanes = std::array<uint64_t, kLanes>;

/// Reads all eight lanes. Those beyond the execution size have offset 0, so reading them is safe.
template <typename T>
Lanes gather(const Thread& thread, const Location& operand) {
  Lanes values;
  for (unsigned lane = 0; lane < kLanes; ++lane)
    values[lane] = load<T>(thread.at(operand.offsets[lane]));
  return values;
}

Lanes extended(const Thread& thread, const Location& operand) {
  const bool is_signed = hw::is_signed(operand.type);
  if (operand.kind == Location::Kind::Immediate) {
    const unsigned bits = 8 * operand.bytes;
    Lanes values;
    values.fill(is_signed ? sign_extend(operand.immediate, bits)
                          : operand.immediate & low_bits(bits));
    return values;
  }
  switch (operand.bytes) {
    case 8: return gather<uint64_t>(thread, operand);
    case 4: return is_signed ? gather<int32_t>(thread, operand) : gather<uint32_t>(thread, operand);
    default:
      return is_signed ? gather<int16_t>(thread, operand) : gather<uint16_t>(thread, operand);
  }
}

Lanes read(const Thread& thread, const Location& operand) {
  Lanes values = extended(thread, operand);
  if (operand.negate) std::ranges::transform(values, values.begin(), std::negate{});
  if (operand.invert) std::ranges::transform(values, values.begin(), std::bit_not{});
  return values;
}

template <typename T>
void scatter(Thread& thread, const Location& operand, uint32_t enabled, const Lanes& values) {
  for (const unsigned lane : EachBit(enabled))
    store<T>(thread.at(operand.offsets[lane]), values[lane]);
}

template <typename Compute>
[[gnu::flatten]] void run(Lockstep threads, const Step& step) {
  const Operation& op = *step.operation;
  for (Thread* thread : threads) {
    const uint32_t enabled = step.mask.enabled(*thread);
    if (enabled == 0) continue;
    Lanes values = read(*thread, op.src[0]);
    if constexpr (std::is_invocable_v<Compute, uint64_t, uint64_t>) {
      std::ranges::transform(values, read(*thread, op.src[1]), values.begin(), Compute{});
    }
    if (op.dst.bytes == 8) {
      scatter<uint64_t>(*thread, op.dst, enabled, values);
    } else {
      scatter<uint32_t>(*thread, op.dst, enabled, values);
    }
  }
}

struct Copy {};

struct ShiftLeft {
  uint64_t operator()(uint64_t value, uint64_t count) const { return value << count % 64; }
};

template <typename T>
struct ShiftRight {
  uint64_t operator()(uint64_t value, uint64_t count) const {
    return static_cast<T>(value) >> count % 64;
  }
};

bool is_plain_source(const Location& operand) {
  const bool is_scalar_constant =
      operand.kind == Location::Kind::Immediate && operand.encoded_type == operand.type;
  return (operand.kind == Location::Kind::Register || is_scalar_constant) && operand.bytes >= 2 &&
         !hw::is_float(operand.type) && !operand.absolute;
}

/// Returns null for a source with modifiers: a negation can need a 65th bit, which a right shift
/// would bring into the result.
Handler right_shift_handler(const Operation& op) {
  const Location& value = op.src[0];
  if (value.bytes != 8 || value.is_modified()) return nullptr;
  const bool copies_sign = op.inst.opcode == Opcode::Asr && hw::is_signed(value.type);
  return copies_sign ? run<ShiftRight<int64_t>> : run<ShiftRight<uint64_t>>;
}

}  // namespace

Handler qword_handler(const Operation& op) {
  const hw::Instruction& inst = op.inst;
  const bool is_wide = op.dst.bytes == 8 || op.src[0].bytes == 8;
  if (!is_wide || op.lanes > kLanes || inst.saturate || inst.condition != Condition::None ||
      inst.accumulator_write || op.dst.kind != Location::Kind::Register || op.dst.bytes < 4 ||
      hw::is_float(op.dst.type) || !std::ranges::all_of(op.used_sources(), is_plain_source)) {
    return nullptr;
  }
  switch (inst.opcode) {
    case Opcode::Mov: return run<Copy>;
    case Opcode::And: return run<std::bit_and<>>;
    case Opcode::Or: return run<std::bit_or<>>;
    case Opcode::Xor: return run<std::bit_xor<>>;
    case Opcode::Add: return run<std::plus<>>;
    case Opcode::Mul: return op.reads_low_word() ? nullptr : run<std::multiplies<>>;
    case Opcode::Shl: return run<ShiftLeft>;
    case Opcode::Shr:
    case Opcode::Asr: return right_shift_handler(op);
    default: return nullptr;
  }
}

}  // namespace genvk::sim::eu
