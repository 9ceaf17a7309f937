// The geometric instructions of OpenCL.std. The fast_ forms neither refine the math unit's roots
// nor guard their sums of squares against overflow and underflow.

#include "spirv_frontend/math/precise/precise.h"
#include "spirv_frontend/opencl_std/groups.h"

namespace genvk::spirv {
namespace {

using namespace OpenCLLIB;
using Vector = std::vector<Real>;

Vector widened(const ExtendedCall& call, Scalars scalars) {
  Vector vector;
  for (const Value value : scalars) vector.push_back(widen(call.real(value)));
  return vector;
}

Scalars narrowed(const ExtendedCall& call, const Vector& vector) {
  return call.context.generate(vector.size(),
                               [&](uint32_t i) { return vector[i].resize(call.type.scalar); });
}

/// The fourth component, if there is one, is 0.
Vector cross_product(const Vector& x, const Vector& y) {
  require(x.size() == 3 || x.size() == 4, "its vectors must have 3 or 4 components");
  Vector product(x.size(), x[0].like(0));
  for (size_t i = 0; i < 3; ++i) {
    const size_t next = (i + 1) % 3;
    const size_t last = (i + 2) % 3;
    product[i] = fma(x[next], y[last], -(x[last] * y[next]));
  }
  return product;
}

Vector fast_normalize(Vector vector) {
  const Real sum = precise::sum_of_squares(vector);
  const Real inverse_length = sum.apply(Op::FRsqrt);
  const Real factor = select(sum == 0, 1, inverse_length);
  for (Real& x : vector) x = x * factor;
  return vector;
}

/// The vector whose length is wanted: the first argument, less the second for a distance.
Vector measured(const ExtendedCall& call) {
  const Type& type = call.context.type(call.instruction.type, Kind::Float);
  const Object first = call.context.numbers(call.argument(0), Kind::Float);
  require(first.type->scalar == type.scalar, "its operand and result differ in width");
  Vector vector = widened(call, first.scalars);
  if (call.function == Distance || call.function == Fast_distance) {
    const Vector other = widened(call, call.context.object(call.argument(1), *first.type).scalars);
    for (size_t i = 0; i < vector.size(); ++i) vector[i] = vector[i] - other[i];
  }
  return vector;
}

}  // namespace

std::optional<Scalars> opencl_geometric(const ExtendedCall& call) {
  const auto argument = [&](uint32_t index) { return widened(call, call.like_result(index)); };
  switch (call.function) {
    case Cross: {
      const Vector x = argument(0);
      return narrowed(call, cross_product(x, argument(1)));
    }
    case Length:
    case Distance:
      call.b.set_flags(ir::kExact);
      return narrowed(call, {precise::length(measured(call))});
    case Normalize:
      call.b.set_flags(ir::kExact);
      return narrowed(call, precise::normalize(argument(0)));
    case Fast_length:
    case Fast_distance: return narrowed(call, {sqrt(precise::sum_of_squares(measured(call)))});
    case Fast_normalize: return narrowed(call, fast_normalize(argument(0)));
    default: return std::nullopt;
  }
}

}  // namespace genvk::spirv
