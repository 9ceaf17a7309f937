// The instructions of OpenCL.std that move components: selects, shuffles, and the loads and stores
// of vectors and of halves.

#include <bit>

#include "spirv_frontend/math/conversions.h"
#include "spirv_frontend/memory/physical.h"
#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using namespace OpenCLLIB;

/// An argument that must have the result's type, which may be made of integers or of floats.
Scalars bits_like_result(const ExtendedCall& call, uint32_t index) {
  return call.like_result(index, call.type.holds(Kind::Int) ? Kind::Int : Kind::Float);
}

Scalars select_bits(const ExtendedCall& call) {
  const Scalars if_clear = bits_like_result(call, 0);
  const Scalars if_set = bits_like_result(call, 1);
  const Scalars mask = bits_like_result(call, 2);
  return call.map(if_clear, [&](Real x, uint32_t i) {
    return x.bits() ^ ((x.bits() ^ x.bits().with(if_set[i])) & x.bits().with(mask[i]));
  });
}

/// A scalar's condition holds if it is not zero, and a component's if its top bit is set.
Scalars select_components(const ExtendedCall& call) {
  const Scalars if_false = bits_like_result(call, 0);
  const Scalars if_true = bits_like_result(call, 1);
  const Object conditions = call.context.numbers(call.argument(2), Kind::Int, if_true.size());
  return call.context.generate(if_true.size(), [&](uint32_t i) {
    const Integer condition(call.b, conditions[i]);
    const Condition holds = if_true.size() == 1 ? condition != 0 : condition < 0;
    return call.b(Op::Select, holds, if_true[i], if_false[i]);
  });
}

/// Only as many low bits of each index count as are needed to number the sources' components.
Scalars shuffle(const ExtendedCall& call, uint32_t sources) {
  Context& context = call.context;
  const Object first = context.numbers(call.argument(0), call.type.scalar_kind);
  const Object last = context.object(call.argument(sources - 1), *first.type);
  const Object mask = context.numbers(call.argument(sources), Kind::Int, call.type.scalars);
  require(std::has_single_bit(first.size()), "its vectors must have 2, 4, 8 or 16 components");
  const Scalars components = context.generate(sources * first.size(), [&](uint32_t i) {
    return i < first.size() ? first[i] : last[i - first.size()];
  });
  return context.generate(mask.size(), [&](uint32_t i) {
    const Integer index = Integer(call.b, mask[i]).resize(ir::Type::B32);
    return pick(call.b, components, index & (components.size() - 1));
  });
}

/// Where a load or a store of a vector begins, in elements, and the alignment that it promises.
struct Position {
  Value first;
  uint32_t alignment = 0;
};

/// The aligned forms give a vector of three halves the room of four.
Position position_of(const ExtendedCall& call, uint32_t offset_argument, uint32_t count) {
  const bool is_aligned = call.function == Vloada_halfn || call.function == Vstorea_halfn ||
                          call.function == Vstorea_halfn_r;
  const uint32_t stride = is_aligned ? std::bit_ceil(count) : count;
  const Integer offset(call.b, call.context.scalar(call.argument(offset_argument), Kind::Int));
  return {offset * stride, is_aligned ? stride * ir::size_in_bytes(ir::Type::B16) : 0};
}

Scalars load_vector(const ExtendedCall& call) {
  require(call.type.holds(Kind::Int) || call.type.holds(Kind::Float), "it loads only numbers");
  const auto [first, alignment] = position_of(call, 0, call.type.scalars);
  return load_elements(call.context, call.argument(1), first, call.type.scalars, alignment);
}

Scalars load_halves(const ExtendedCall& call) {
  const ir::Type type = call.context.type(call.instruction.type, Kind::Float).scalar;
  return call.map(load_vector(call), [&](Real half, uint32_t) {
    require(half.type() == ir::Type::B16, "its pointer must point to halves");
    return half.resize(type);
  });
}

Scalars store_vector(const ExtendedCall& call, Scalars values) {
  const auto [first, alignment] = position_of(call, 1, values.size());
  store_elements(call.context, call.argument(2), first, values, alignment);
  return {};
}

Scalars store_numbers(const ExtendedCall& call) {
  const Object data = call.context.object(call.argument(0));
  require(data.type->holds(Kind::Int) || data.type->holds(Kind::Float), "it stores only numbers");
  return store_vector(call, data.scalars);
}

Scalars store_halves(const ExtendedCall& call, spv::FPRoundingMode rounding) {
  require(rounding <= spv::FPRoundingMode::RTN, "its rounding mode is unknown");
  const Object data = call.context.numbers(call.argument(0), Kind::Float);
  const auto to_half = [&](Real x, uint32_t) { return round_to_float(x, ir::Type::B16, rounding); };
  return store_vector(call, call.map(data.scalars, to_half));
}

}  // namespace

std::optional<Scalars> opencl_vectors(const ExtendedCall& call) {
  switch (call.function) {
    case Bitselect: return select_bits(call);
    case Select: return select_components(call);
    case Shuffle: return shuffle(call, 1);
    case Shuffle2: return shuffle(call, 2);
    case Vloadn: return load_vector(call);
    case Vload_half:
    case Vload_halfn:
    case Vloada_halfn: return load_halves(call);
    case Vstoren: return store_numbers(call);
    case Vstore_half:
    case Vstore_halfn:
    case Vstorea_halfn: return store_halves(call, spv::FPRoundingMode::RTE);
    case Vstore_half_r:
    case Vstore_halfn_r:
    case Vstorea_halfn_r:
      return store_halves(call, static_cast<spv::FPRoundingMode>(call.argument(3)));
    default: return std::nullopt;
  }
}

}  // namespace genvk::spirv
