// The groups of OpenCL.std, as its specification has them.
#pragma once

#include <spirv/unified1/OpenCL.std.h>

#include <algorithm>
#include <functional>
#include <numbers>

#include "spirv_frontend/extended/extended.h"

namespace genvk::spirv {

// Each returns the result's scalars, of which a store has none, or nothing for an instruction of
// another group.
std::optional<Scalars> opencl_arithmetic(const ExtendedCall& call);
std::optional<Scalars> opencl_functions(const ExtendedCall& call);
std::optional<Scalars> opencl_representation(const ExtendedCall& call);
std::optional<Scalars> opencl_integer(const ExtendedCall& call);
std::optional<Scalars> opencl_geometric(const ExtendedCall& call);
std::optional<Scalars> opencl_vectors(const ExtendedCall& call);

/// The row of a table whose `number` is the call's instruction, or null.
template <typename Row, size_t kCount>
const Row* find_row(const Row (&table)[kCount], const ExtendedCall& call) {
  const Row* row = std::ranges::find(table, call.function, &Row::number);
  return row == std::end(table) ? nullptr : row;
}

/// A half as a float. Functions of halves are computed in floats, and rounded once.
inline Real widen(Real x) { return x.resize(std::max(x.type(), ir::Type::B32)); }

/// These two take the math unit's results as they are. They serve relaxed math too.
inline Real native_exp10(Real x) {
  return (x * (std::numbers::ln10 / std::numbers::ln2)).apply(Op::FExp2);
}
inline Real native_powr(Real x, Real y) { return (x.apply(Op::FLog2) * y).apply(Op::FExp2); }

/// An argument that must be a vector of 32-bit integers, as long as the result.
Scalars dwords_argument(const ExtendedCall& call, uint32_t index);

/// The two results of one component: the instruction's own, and the one that it stores.
struct TwoResults {
  Value returned;
  Value stored;
};

/// Returns the first result of `formula(i)` for each component, and stores the second through the
/// call's last argument, which must point to numbers of `kind`.
Scalars map_with_second_result(const ExtendedCall& call, Kind kind,
                               const std::function<TwoResults(uint32_t)>& formula);

}  // namespace genvk::spirv
