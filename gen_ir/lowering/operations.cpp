// Rewrites each operation that selection lacks in terms of simpler ones. What a rewrite makes is
// visited next, so it may itself need lowering.

#include "gen_ir/bindless.h"
#include "gen_ir/lowering/dwords.h"
#include "gen_ir/lowering/subgroups.h"
#include "gen_ir/lowering/wide.h"
#include "gen_ir/op_info.h"
#include "gen_ir/optimize/edits.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

class OperationLowering {
 public:
  OperationLowering(Shader& shader, const Target& target)
      : interface_(shader.interface), target_(target), function_(shader.function), b_(function_) {}

  void run() {
    for (Value value = function_.first(); value;) {
      const Value before = function_.previous(value);
      b_.stand_in_for(value);
      if (const Value lowered = lower(value)) function_.replace(value, lowered);
      value = function_.next(function_.is_erased(value) ? before : value);
    }
  }

 private:
  /// Gives the value's replacement, if it needs one and has not been erased already.
  Value lower(Value value) {
    instruction_ = function_[value];
    const auto operands = function_.operands(value);
    for (size_t i = 0; i < x_.size(); ++i) x_[i] = i < operands.size() ? operands[i] : Value{};
    source_ = function_.type(x_[0]);

    const Op op = instruction_.op;
    if (has(op, kAtomic)) return lower_atomic(value);
    if (has(op, kLoad | kStore)) return lower_access(value);
    if (has(op, kConvergent)) return lower_subgroup_operation();
    if (has(op, kDwordOnly)) return lower_to_dwords();
    if (op < Op::IAdd || op > Op::FToF) return {};
    const Value lowered = op >= Op::ZeroExtend ? lower_conversion() : lower_derived_operation();
    return lowered ? lowered : lower_missing_type();
  }

  Value lower_derived_operation() {
    switch (instruction_.op) {
      case Op::FSub: return b_(Op::FAdd, x_[0], b_(Op::FNeg, x_[1]));
      case Op::FCeil: return b_(Op::FNeg, b_(Op::FFloor, b_(Op::FNeg, x_[0])));
      case Op::FDiv: return lower_division();
      case Op::INe: return source_ == Type::Bool ? b_(Op::Xor, x_[0], x_[1]) : Value{};
      case Op::IEq: return source_ == Type::Bool ? b_(Op::Not, b_(Op::Xor, x_[0], x_[1])) : Value{};
      default: return {};
    }
  }

  Value convert(Op op, Type type, Value value) { return b_.emit(op, type, {value}); }
  Value to_float(Value half) { return half ? convert(Op::FToF, Type::B32, half) : half; }

  /// A float has over twice the digits of a half, so a sum or a product still rounds correctly.
  Value through_floats() {
    std::array<Value, 3> floats;
    for (size_t i = 0; i < floats.size(); ++i) floats[i] = to_float(x_[i]);
    const Value result = b_(instruction_.op, floats[0], floats[1], floats[2]);
    return instruction_.type == Type::Bool ? result : convert(Op::FToF, Type::B16, result);
  }

  Value lower_missing_type() {
    const Op op = instruction_.op;
    const Type type = instruction_.type;
    if (!target_.native_int64 && (source_ == Type::B64 || type == Type::B64)) {
      return expand_to_dword_pairs(b_, op, type, x_[0], x_[1], x_[2]);
    }
    if (target_.native_half || !has(op, kFloat) || op == Op::FToF) return {};
    if (op == Op::SToF || op == Op::UToF) {
      return type == Type::B16 ? convert(Op::FToF, type, convert(op, Type::B32, x_[0])) : Value{};
    }
    if (source_ != Type::B16) return {};
    switch (op) {
      case Op::FNeg: return b_(Op::Xor, x_[0], b_.constant(type, sign_bit(type)));
      case Op::FAbs: return b_(Op::And, x_[0], b_.constant(type, ~sign_bit(type)));
      case Op::FToS:
      case Op::FToU: return convert(op, type, to_float(x_[0]));
      default: return through_floats();
    }
  }

  Value lower_division() {
    if (source_ == Type::B64) return expand_double(b_, Op::FDiv, x_[0], x_[1]);
    if (source_ == Type::B16) return through_floats();
    return b_(Op::FMul, x_[0], b_(Op::FRcp, x_[1]));
  }

  Value lower_to_dwords() {
    const Op op = instruction_.op;
    if (source_ == Type::B32 && instruction_.type == Type::B32) return {};
    if (has(op, kFloat)) {
      return source_ == Type::B64 ? expand_double(b_, op, x_[0], {}) : through_floats();
    }
    const Value result =
        source_ == Type::B64 ? expand_wide_integer(b_, op, x_[0], x_[1], x_[2]) : widen_integer();
    return b_.resize(instruction_.type, result, true);
  }

  Value widen_integer() {
    const Op op = instruction_.op;
    const bool is_signed = op == Op::SMulHigh || op == Op::SDiv || op == Op::SRem ||
                           op == Op::SFindMsb || op == Op::SBitExtract;
    const Value a = b_.resize(Type::B32, x_[0], is_signed);
    const Value b = x_[1] ? b_.resize(Type::B32, x_[1], is_signed) : Value{};
    const uint32_t bits = size_in_bits(source_);
    switch (op) {
      case Op::UMulHigh:
      case Op::SMulHigh: return b_(Op::UShr, b_(Op::IMul, a, b), b_.u32(bits));
      case Op::BitReverse: return b_(Op::UShr, b_(op, a), b_.u32(32 - bits));
      default: return b_(op, a, b, x_[2]);
    }
  }

  /// No move goes between a byte and a quadword or a half, or between a half and a quadword.
  Value lower_conversion() {
    const Op op = instruction_.op;
    const Type from = source_;
    const Type to = instruction_.type;
    if (from == Type::B32 || to == Type::B32) return {};
    const bool skips_sizes =
        from == Type::B8 ? to == Type::B64 : from == Type::B64 && to == Type::B8;
    switch (op) {
      case Op::FToF:
        return convert(op, to, to == Type::B16 ? round_to_odd_float(b_, x_[0]) : to_float(x_[0]));
      case Op::SToF:
      case Op::UToF:
        // An integer that a float must round is infinite as a half, and a byte is never rounded.
        if (to != Type::B16 && from != Type::B8) return {};
        return convert(Op::FToF, to, convert(op, Type::B32, x_[0]));
      case Op::FToS:
      case Op::FToU:
        if (from == Type::B16) return convert(op, to, to_float(x_[0]));
        return to == Type::B8 ? b_.resize(to, convert(op, Type::B32, x_[0])) : Value{};
      default: return skips_sizes ? convert(op, to, convert(op, Type::B32, x_[0])) : Value{};
    }
  }

  /// The access with its own address, and with other values to write.
  Value reissue(Instruction instruction, Value first = {}, Value second = {}) {
    const uint32_t address_size = address_operand(instruction.op) + 1;
    std::array<Value, 4> operands{x_[0], x_[1]};
    operands[address_size] = first;
    operands[address_size + 1] = second;
    return b_.emit(instruction, std::span(operands).first(address_size + (second  ? 2
                                                                          : first ? 1
                                                                                  : 0)));
  }

  Value lower_access(Value access) {
    const Type type = moved_type(function_, access);
    if (type != Type::B64 && type != Type::Bool) return {};
    if (info(instruction_.op).space == Space::Private) return {};
    if (has(instruction_.op, kStore)) {
      const Value value = function_.operands(access).back();
      const auto parts =
          type == Type::B64 ? halves(b_, value) : std::array{bool_to_dword(b_, value), Value{}};
      return reissue(instruction_, parts[0], parts[1]);
    }
    instruction_.type = Type::B32;
    if (type == Type::Bool) return dword_to_bool(b_, reissue(instruction_));
    instruction_.components = 2;
    const Value pair = reissue(instruction_);
    const Value low = component(b_, pair, 0);
    return join(b_, low, component(b_, pair, 1));
  }

  Value lower_atomic(Value atomic) {
    const bool is_wide = instruction_.op == Op::AtomicBuffer && instruction_.type == Type::B64;
    return is_wide ? address_directly(atomic) : Value{};
  }

  /// The descriptor's entry in one of the arguments' tables, or a part of its slot in the heap.
  Value read_surface_argument(Type type, uint32_t table, uint32_t slot_byte) {
    if ((instruction_.flags & kBindless) != 0) return heap::read_slot(b_, type, x_[0], slot_byte);
    const uint32_t stride = size_in_bytes(type);
    const Value offset = b_(Op::IAdd, b_(Op::IMul, x_[0], b_.u32(stride)), b_.u32(table));
    return b_.emit(Op::LoadArgument, type, {offset},
                   uint64_t{table} << 32 | stride * interface_.binding_table.size());
  }

  /// Only the messages with 64-bit addresses have 64-bit atomics, and they check no bounds.
  Value address_directly(Value atomic) {
    const auto old = function_.operands(atomic);
    std::vector<Value> operands(old.begin() + 1, old.end());
    const Value size = read_surface_argument(Type::B32, argument::kSurfaceSizes, heap::kSizeByte);
    const Value base =
        read_surface_argument(Type::B64, argument::kSurfaceAddresses, heap::kAddressByte);
    b_.emit(Op::If, Type::Void, {b_(Op::ULt, x_[1], b_(Op::And, size, b_.u32(~7U)))});
    operands[0] = b_(Op::IAdd, base, b_.resize(Type::B64, x_[1]));
    instruction_.op = Op::AtomicGlobal;
    instruction_.flags &= ~kBindless;
    const Value result = b_.emit(instruction_, operands);
    b_.emit(Op::Else, Type::Void);
    b_.emit(Op::EndIf, Type::Void);
    return b_.emit(Op::Phi, Type::B64, {result, b_.constant(Type::B64, 0)});
  }

  Value lower_subgroup_operation() {
    const Op op = instruction_.op;
    if (op == Op::FirstLane) return first_active_lane(b_);
    if (instruction_.type == Type::Bool)
      return expand_bool_subgroup_operation(b_, instruction_, x_[0], x_[1]);
    const bool is_float = op != Op::Shuffle && has(reduction_op(instruction_.immediate), kFloat);
    if (source_ == Type::B16 && is_float && !target_.native_half) {
      return convert(Op::FToF, Type::B16,
                     b_.emit(op, Type::B32, {to_float(x_[0])}, instruction_.immediate));
    }
    if (source_ != Type::B64 || is_float || target_.native_int64) return {};
    if (op != Op::Shuffle) return expand_reduction_to_loop(b_, instruction_, x_[0]);
    const auto [low, high] = halves(b_, x_[0]);
    const Value shuffled_low = b_(op, low, x_[1]);
    return join(b_, shuffled_low, b_(op, high, x_[1]));
  }

  const Interface& interface_;
  const Target& target_;
  Function& function_;
  Builder b_;
  // The instruction being lowered, its first operands, and the type of the very first.
  Instruction instruction_;
  std::array<Value, 3> x_;
  Type source_ = Type::Void;
};

}  // namespace

void lower_operations(Shader& shader, const Target& target) {
  OperationLowering(shader, target).run();
  if (!target.native_int64) split_packed_phis(shader.function);
}

}  // namespace genvk::ir
