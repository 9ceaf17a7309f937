// Selection of the integer arithmetic that is cheaper when its operands are known to be small.
//
// - A product of two dwords takes twice the time of an addition, or three or four instructions on a
//   GPU without one. With a factor that fits a word, it is one instruction at the full rate.
// - A 64-bit product of factors that fit dwords is one instruction.
// - An `add` of integers can write a float, which saves the conversion. With x < 16,
//   u_to_f(x) - 8.0 is `add dst:f, x:d, -8`.
//
// The low part of an operand is a register region, so narrowing one costs nothing. Where a method
// reads past an extension or a conversion, dead code elimination removes that afterwards.
#include <cmath>
#include <limits>
#include <utility>

#include "codegen/select/selector.h"
#include "gen_ir/core/evaluate.h"
#include "hardware/pipes.h"

namespace genvk::codegen {

using ir::Op;
using enum ReadAs;

namespace {

/// Two integers up to this magnitude, and their sum, are exact as floats.
constexpr int64_t kMaxExactTerm = 1 << 23;

bool is_high_product(Op op) { return op == Op::UMulHigh || op == Op::SMulHigh; }
bool is_integer_to_float(Op op) { return op == Op::SToF || op == Op::UToF; }

/// If `value` is one dword of a product, finds the other dword shortly after it in its block.
ir::Value other_half_of(const ir::Function& function, ir::Value value) {
  constexpr unsigned kMaxDistance = 16;
  const ir::Value a = function.operand(value, 0);
  const ir::Value b = function.operand(value, 1);
  const bool wants_high = function.op(value) == Op::IMul;
  ir::Value other = function.next(value);
  for (unsigned i = 0; i < kMaxDistance && other; ++i, other = function.next(other)) {
    const Op op = function.op(other);
    if (ir::has(op, ir::kMarker)) break;
    if (wants_high ? !is_high_product(op) : op != Op::IMul) continue;
    const auto factors = std::pair(function.operand(other, 0), function.operand(other, 1));
    if (factors == std::pair(a, b) || factors == std::pair(b, a)) return other;
  }
  return {};
}

/// Whether `a + b`, or `a - b` if `subtracts`, lies from `least` to the largest dword. The least
/// dword is refused as a term, because its negation is not the number that it stands for.
bool sum_fits(const ir::SignedRange& a, const ir::SignedRange& b, bool subtracts, int64_t least) {
  using Limits = std::numeric_limits<int32_t>;
  return a.min > Limits::min() && b.min > Limits::min() &&
         a.min + (subtracts ? -b.max : b.min) >= least &&
         a.max + (subtracts ? -b.min : b.max) <= Limits::max();
}

}  // namespace

const ir::Ranges& Selector::ranges() {
  if (!ranges_) ranges_.emplace(shader_, target_).update_all();
  return *ranges_;
}

bool Selector::is_absorbable(ir::Value value) const {
  return block_of_[value.index] == block_ && function_.has_one_use(value);
}

Operand Selector::read_narrow(ir::Value value, bool by_range) {
  const Op op = function_.op(value);
  if ((op == Op::ZeroExtend || op == Op::SignExtend) && block_of_[value.index] == block_) {
    const Operand narrow = source(value, 0, op == Op::SignExtend ? Signed : Unsigned);
    if (narrow.is_value()) return narrow;
  }
  const Operand dword = read(value, Signed);
  if (!dword.is_value() || !by_range) return as_word_if_possible(dword);
  if (ranges()[value].fits(ir::Type::B16)) return dword.part(Type::UW, 0);
  return ranges().as_signed(value).fits(ir::Type::B16) ? dword.part(Type::W, 0) : dword;
}

void Selector::select_product(ir::Value value) {
  // The other dword of the product may have defined this one.
  if (operands_[value.index] || select_both_halves(value)) return;
  const ir::Type type = function_.type(value);
  if (is_high_product(function_.op(value))) {
    select_multiply_high(value);
    return;
  }
  if (type == ir::Type::B32) return select_dword_product(value);

  const Lanes lanes = lanes_of(value);
  const Operand dst = define(value, Signed);
  Operand a = source(value, 0, Signed);
  Operand b = source(value, 1, Signed);
  if (type != ir::Type::B64) return multiply(lanes, dst, a, b);

  const ir::Value x = function_.operand(value, 0);
  const ir::Value y = function_.operand(value, 1);
  if (ranges()[x].fits(ir::Type::B32)) a = a.part(Type::UD, 0);
  if (ranges()[y].fits(ir::Type::B32)) b = b.part(Type::UD, 0);
  if (a.size() == 4 && b.size() == 4) {
    build_.emit(Opcode::Mul, lanes, dst.as(Type::UQ), a, b);
  } else if (ranges().as_signed(x).fits(ir::Type::B32) &&
             ranges().as_signed(y).fits(ir::Type::B32)) {
    build_.emit(Opcode::Mul, lanes, dst, a.part(Type::D, 0), b.part(Type::D, 0));
  } else {
    multiply(lanes, dst, a, b);
  }
}

void Selector::select_dword_product(ir::Value value) {
  const Lanes lanes = lanes_of(value);
  const ir::Value x = function_.operand(value, 0);
  const ir::Value y = function_.operand(value, 1);
  // One narrow factor is enough, so the ranges are asked only until there is one.
  Operand a = read_narrow(x, false);
  Operand b = read_narrow(y, false);
  if (a.size() == 4 && b.size() == 4) b = read_narrow(y, true);
  if (a.size() == 4 && b.size() == 4) a = read_narrow(x, true);

  if (a.size() == 1 && b.size() == 1) {
    // A product of bytes fits a word, and packed words are computed at twice the rate.
    const Type word = integer_type(2, hw::is_signed(a.type) || hw::is_signed(b.type));
    const Operand product = build_.make(word, lanes, Definition::Once, 2);
    build_.emit(Opcode::Mul, lanes, product, a, b);
    build_.move(lanes, define(value, Signed), product);
    return;
  }
  // A dword goes first. Without one, a byte does, as in Intel's compiler.
  if (a.size() != 4 && b.size() != 2) std::swap(a, b);
  build_.emit(Opcode::Mul, lanes, define(value, Signed), a, b);
}

bool Selector::select_both_halves(ir::Value value) {
  if (function_.type(value) != ir::Type::B32 || !multiplies_to_qwords(traits_)) return false;
  const ir::Value other = other_half_of(function_, value);
  if (!other || operands_[other.index]) return false;
  const auto [low, high] =
      function_.op(value) == Op::IMul ? std::pair(value, other) : std::pair(other, value);
  const Operand whole = select_multiply_high(high);
  build_.move(lanes_of(low), define(low), whole.part(Type::UD, 0));
  return true;
}

/// Where a product takes three instructions, x - x / d * d costs as much as a division does. The
/// math unit is the one to spare, since it is not on the pipe that all other integer work needs.
bool Selector::select_remainder(ir::Value value) {
  if (function_.op(value) != Op::ISub || function_.type(value) != ir::Type::B32 ||
      !hw::pipes_of(traits_).has_one_integer_pipe) {
    return false;
  }
  const ir::Value dividend = function_.operand(value, 0);
  const ir::Value product = function_.operand(value, 1);
  if (function_.op(product) != Op::IMul || !is_absorbable(product)) return false;
  for (const uint32_t side : {0U, 1U}) {
    const ir::Value quotient = function_.operand(product, side);
    const ir::Value divisor = function_.operand(product, 1 - side);
    const Op op = function_.op(quotient);
    if ((op != Op::UDiv && op != Op::SDiv) || block_of_[quotient.index] != block_ ||
        function_.operand(quotient, 0) != dividend || function_.operand(quotient, 1) != divisor ||
        read_narrow(divisor, true).size() != 4 || read_narrow(quotient, true).size() != 4) {
      continue;
    }
    const ReadAs read_as = read_as_of(op);
    emit_simple(op == Op::UDiv ? Op::URem : Op::SRem, lanes_of(value), define(value, read_as),
                read(dividend, read_as), read(divisor, read_as));
    return true;
  }
  return false;
}

/// The manuals list a float destination for a sum of integers (IVB volume 4 part 3, 6.4). The sum
/// is converted before it could wrap, so it must be known not to.
bool Selector::select_converting_sum(ir::Value value) {
  const Op op = function_.op(value);
  if (op != Op::FAdd && !is_integer_to_float(op)) return false;
  const ir::Value inner = function_.operand(value, 0);
  if (function_.type(value) != ir::Type::B32 || !is_absorbable(inner)) return false;
  const Op inner_op = function_.op(inner);
  Operand a;
  Operand b;
  if (op == Op::FAdd) {
    const auto bits = function_.as_constant(function_.operand(value, 1));
    if (!bits || !is_integer_to_float(inner_op)) return false;
    const double bias = ir::float_value(ir::Type::B32, *bits);
    const ir::Value integer = function_.operand(inner, 0);
    if (bias != std::trunc(bias) || std::abs(bias) > kMaxExactTerm ||
        function_.type(integer) == ir::Type::B64 || function_.is_literal(integer)) {
      return false;
    }
    const ir::SignedRange range = ranges().as_signed(integer);
    const bool is_exact = inner_op == Op::UToF
                              ? ranges()[integer].max <= kMaxExactTerm
                              : range.min >= -kMaxExactTerm && range.max <= kMaxExactTerm;
    if (!is_exact) return false;
    a = read(integer, inner_op == Op::SToF ? Signed : Unsigned);
    if (a.size() == 4) a = a.as(Type::D);
    b = literal(Type::D, static_cast<int64_t>(bias));
  } else {
    const bool subtracts = inner_op == Op::ISub;
    if ((inner_op != Op::IAdd && !subtracts) || function_.type(inner) != ir::Type::B32 ||
        !sum_fits(ranges().as_signed(function_.operand(inner, 0)),
                  ranges().as_signed(function_.operand(inner, 1)), subtracts,
                  op == Op::UToF ? 0 : std::numeric_limits<int32_t>::min())) {
      return false;
    }
    a = source(inner, 0, Signed);
    b = subtracts ? source(inner, 1, Signed).negated() : source(inner, 1, Signed);
  }
  build_.emit(Opcode::Add, lanes_of(value), define(value, Float), a, b);
  return true;
}

}  // namespace genvk::codegen
