// Each handler is written once with the compiler's generic vectors, and compiled for each engine.
#include "simulator/eu/vector_steps.h"

#include <array>
#include <climits>
#include <cmath>
#include <utility>

#include "simulator/eu/math_unit.h"

namespace genvk::sim::eu {
namespace {

constexpr unsigned kGroup = 8;
using Bits = uint32_t __attribute__((vector_size(4 * kGroup)));
using Ints = int32_t __attribute__((vector_size(4 * kGroup)));
using Floats = float __attribute__((vector_size(4 * kGroup)));

constexpr uint32_t kSign = 0x80000000;

// Casts between vectors keep the bits.
Ints ints(Bits value) { return (Ints)value; }
Floats floats(Bits value) { return (Floats)value; }
Bits bits(Ints value) { return (Bits)value; }
Bits bits(Floats value) { return (Bits)value; }

/// All ones in the lanes whose bit is set.
Ints expand(uint32_t mask) { return (Bits{1, 2, 4, 8, 16, 32, 64, 128} & mask) != 0; }

uint32_t compress(Bits lanes) {
  const Floats signs = floats(lanes);
  return _mm_movemask_ps(__builtin_shufflevector(signs, signs, 0, 1, 2, 3)) |
         _mm_movemask_ps(__builtin_shufflevector(signs, signs, 4, 5, 6, 7)) << 4;
}

/// For what has no vector operator. The compiler turns the loop into one where the host has it.
template <typename Function>
Floats each_lane(Function function, Floats a, Floats b = Floats{}, Floats c = Floats{}) {
  using Array = std::array<float, kGroup>;
  const auto as = std::bit_cast<Array>(a);
  const auto bs = std::bit_cast<Array>(b);
  const auto cs = std::bit_cast<Array>(c);
  Array result;
#pragma GCC unroll 1
  for (unsigned i = 0; i < kGroup; ++i) result[i] = function(as[i], bs[i], cs[i]);
  return std::bit_cast<Floats>(result);
}

Floats fused(Floats a, Floats b, Floats c) {
  return each_lane([](float x, float y, float z) { return std::fma(x, y, z); }, a, b, c);
}

/// The host's comparison sees a denormal as zero when its mode flushes them.
Floats flushed(Floats x) { return x == 0 ? floats(bits(x) & kSign) : x; }

template <VectorOp kOp>
Floats rounded(Floats value) {
  const auto round = [](float x, float /*unused*/, float /*unused*/) {
    if (kOp == VectorOp::Floor) return std::floor(x);
    if (kOp == VectorOp::Ceiling) return std::ceil(x);
    return kOp == VectorOp::Truncate ? std::trunc(x) : roundevenf(x);
  };
  return each_lane(round, flushed(value));
}

Floats math(hw::MathFunction function, Floats a, Floats b, double error) {
  return each_lane(
      [=](float x, float y, float /*unused*/) { return approximate(function, x, y, error); }, a, b);
}

Bits to_signed(Floats x) {
  const Ints in_range = x < 0x1p31F && x >= -0x1p31F;
  const Ints beyond = ((x > 0) & INT_MAX) | ((x < 0) & INT_MIN);
  return bits(in_range ? __builtin_convertvector(in_range ? x : 0, Ints) : beyond);
}

Bits to_unsigned(Floats x) {
  return x >= 0x1p31F ? to_signed(x - 0x1p31F) | kSign : to_signed(x > 0 ? x : 0);
}

/// The sum of the two halves rounds once.
Floats from_unsigned(Bits value) {
  return __builtin_convertvector(ints(value >> 16), Floats) * 0x1p16F +
         __builtin_convertvector(ints(value & 0xffff), Floats);
}

template <VectorOp kOp>
Bits compute(const Thread& thread, const Step& step, unsigned group, Bits a, Bits b, Bits c) {
  using enum VectorOp;
  const Floats x = floats(a);
  const Floats y = floats(b);
  const Floats z = floats(c);
  switch (kOp) {
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case ShiftLeft: return a << (b & 31);
    case ShiftRight: return a >> (b & 31);
    case ShiftRightSigned: return bits(ints(a) >> ints(b & 31));
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case Absolute: return ints(a) < 0 ? -a : a;
    case MinSigned: return ints(a) < ints(b) ? a : b;
    case MaxSigned: return ints(a) > ints(b) ? a : b;
    case MinUnsigned: return a < b ? a : b;
    case MaxUnsigned: return a > b ? a : b;
    case SignExtendField: return bits(ints(a << b) >> ints(c));
    case MergeBits: return (a & b) | (c & ~b);
    case Select: return expand(step.mask.predicate(thread) >> kGroup * group) ? a : b;
    case SignedToFloat: return bits(__builtin_convertvector(ints(a), Floats));
    case NegatedToFloat:
      return bits(__builtin_convertvector(ints(-a), Floats)) ^ ((a == kSign) & kSign);
    case UnsignedToFloat: return bits(from_unsigned(a));
    case FloatToSigned: return to_signed(x);
    case FloatToUnsigned: return to_unsigned(x);
    case FloatFlush: return bits(flushed(x));
    case FloatSaturate: return bits(x > 0 ? (x < 1 ? x : 1) : 0);
    case FloatAdd: return bits(x + y);
    case FloatMultiply: return bits(x * y);
    case FloatMad: return bits(fused(y, z, x));
    case FloatLerp: return bits(fused(x, y, z * (1 - x)));
    case FloatMin: return bits(flushed(x < y || y != y ? x : y));
    case FloatMax: return bits(flushed(x >= y || y != y ? x : y));
    case Fraction: return bits(x - rounded<Floor>(x));
    case Floor:
    case Ceiling:
    case Truncate:
    case RoundEven: return bits(rounded<kOp>(x));
    case Reciprocal: return bits(math(hw::MathFunction::Inv, x, y, thread.math_error));
    case SquareRoot: return bits(math(hw::MathFunction::Sqrt, x, y, thread.math_error));
    case ReciprocalRoot: return bits(math(hw::MathFunction::Rsq, x, y, thread.math_error));
    case Math: return bits(math(step.operation->inst.math, x, y, thread.math_error));
    case Equal: return bits(a == b);
    case NotEqual: return bits(a != b);
    case Less: return bits(ints(a) < ints(b));
    case LessEqual: return bits(ints(a) <= ints(b));
    case FloatEqual: return bits(x == y);
    case FloatNotEqual: return bits(x != y);
    case FloatLess: return bits(x < y);
    case FloatLessEqual: return bits(x <= y);
    default: return a;
  }
}

template <unsigned kLanes>
using Groups = std::array<Bits, (kLanes + kGroup - 1) / kGroup>;

template <unsigned kLanes>
Groups<kLanes> read(const Thread& thread, const Source& source) {
  Groups<kLanes> groups;
  if (kLanes == 1 || source.broadcast) {
    groups.fill(Bits{} + ((thread.dword(source.offset) & source.keep) ^ source.flip));
    return groups;
  }
  for (unsigned i = 0; i < groups.size(); ++i) {
    groups[i] =
        (load<Bits>(thread.at(source.offset + sizeof(Bits) * i)) & source.keep) ^ source.flip;
  }
  return groups;
}

template <unsigned kLanes>
void write(std::byte* to, const Groups<kLanes>& groups, uint32_t enabled) {
  if (kLanes == 1) {
    if (enabled != 0) store<uint32_t>(to, groups[0][0]);
    return;
  }
  for (unsigned i = 0; i < groups.size(); ++i, to += sizeof(Bits)) {
    const bool all = enabled == low_bits(kLanes);
    store(to, all ? groups[i] : expand(enabled >> kGroup * i) ? groups[i] : load<Bits>(to));
  }
}

template <VectorOp kOp, unsigned kLanes>
void run(Thread& thread, const Step& step) {
  const uint32_t enabled = step.mask.enabled(thread);
  const Groups<kLanes> a = read<kLanes>(thread, step.src[0]);
  const Groups<kLanes> b = read<kLanes>(thread, step.src[1]);
  const Groups<kLanes> c = read<kLanes>(thread, step.src[2]);
  Groups<kLanes> result;
  uint32_t flags = 0;
#pragma GCC unroll 2
  for (unsigned i = 0; i < result.size(); ++i) {
    result[i] = compute<kOp>(thread, step, i, a[i], b[i], c[i]);
    flags |= compress(result[i]) << kGroup * i;
  }
  write<kLanes>(thread.at(step.dst), result, enabled);
  if (kOp >= VectorOp::Equal) step.mask.write_flags(thread, enabled, flags);
}

/// Builds each group in host registers, since a wide load cannot forward from narrow stores.
template <typename Element>
void gather(Thread& thread, const Step& step) {
  const Place& place = step.operation->src[step.operand];
  for (unsigned first = 0; first < step.operation->lanes; first += kGroup) {
    const auto at = [&](unsigned i) {
      return static_cast<int32_t>(load<Element>(thread.at(place.offsets[first + i])));
    };
    store(thread.at(step.dst + 4 * first),
          Ints{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)});
  }
}

void gather_constants(Thread& thread, const Step& step) {
  const Place& place = step.operation->src[step.operand];
  for (unsigned lane = 0; lane < step.operation->lanes; ++lane) {
    const uint64_t constant = place.constants[lane % place.constants.size()];
    thread.set_dword(step.dst + 4 * lane,
                     place.type == hw::Type::W ? sign_extend(constant, 16) : constant);
  }
}

template <typename Element>
void scatter(Thread& thread, const Step& step) {
  const Place& place = step.operation->dst;
  for (const unsigned lane : EachBit(step.mask.enabled(thread))) {
    store<Element>(thread.at(place.offsets[lane]), thread.dword(step.src[0].offset + 4 * lane));
  }
}

template <Handler kBody>
[[gnu::flatten]] void with_sse2(Thread& thread, const Step& step) {
  kBody(thread, step);
}

template <Handler kBody>
[[gnu::flatten, gnu::target("avx2,fma,bmi2")]] void with_avx2(Thread& thread, const Step& step) {
  kBody(thread, step);
}

template <Handler kBody>
Handler compiled_for(Engine engine) {
  return engine == Engine::Avx2 ? with_avx2<kBody> : with_sse2<kBody>;
}

template <VectorOp kOp>
Handler handler_of(unsigned lanes, Engine engine) {
  if (lanes == 1) return compiled_for<run<kOp, 1>>(engine);
  return lanes <= kGroup ? compiled_for<run<kOp, kGroup>>(engine)
                         : compiled_for<run<kOp, 2 * kGroup>>(engine);
}

template <size_t... kOps>
constexpr auto handler_table(std::index_sequence<kOps...> /*ops*/) {
  return std::array{handler_of<static_cast<VectorOp>(kOps)>...};
}

}  // namespace

Handler vector_handler(VectorOp op, unsigned lanes, Engine engine) {
  static constexpr auto kTable =
      handler_table(std::make_index_sequence<static_cast<size_t>(VectorOp::Count)>());
  return kTable[static_cast<size_t>(op)](lanes, engine);
}

Handler gather_handler(const Place& source, Engine engine) {
  if (source.kind == Place::Kind::Immediate) return gather_constants;
  switch (source.type) {
    case hw::Type::UB: return compiled_for<gather<uint8_t>>(engine);
    case hw::Type::B: return compiled_for<gather<int8_t>>(engine);
    case hw::Type::UW: return compiled_for<gather<uint16_t>>(engine);
    case hw::Type::W: return compiled_for<gather<int16_t>>(engine);
    default: return compiled_for<gather<uint32_t>>(engine);
  }
}

Handler scatter_handler(const Place& destination) {
  if (destination.bytes == 4) return scatter<uint32_t>;
  return destination.bytes == 2 ? scatter<uint16_t> : scatter<uint8_t>;
}

}  // namespace genvk::sim::eu
