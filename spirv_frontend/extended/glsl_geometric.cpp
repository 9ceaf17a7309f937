// The instructions of GLSL.std.450 that combine the components of vectors or matrices. Those on
// vectors compute the formulas of the GLSL specification.

#include <spirv/unified1/GLSL.std.450.h>

#include <array>
#include <bit>

#include "spirv_frontend/extended/extended.h"

namespace genvk::spirv {
namespace {

/// The minors of a square matrix, by Laplace expansion. Each is built once and remembered, so the
/// determinant and the cofactors of an inverse share their smaller minors.
class Minors {
 public:
  Minors(ir::Builder& builder, const Object& object) : b_(builder), matrix_(object) {
    require(object.type->kind == Kind::Matrix && object.type->element->length == size(),
            "its matrix is not square");
  }

  uint32_t size() const { return matrix_.type->length; }
  Value determinant() { return of(all(), all()); }

  Value cofactor(uint32_t row, uint32_t column) {
    const Value minor = of(all() & ~(1U << row), all() & ~(1U << column));
    return (row + column) % 2 == 0 ? minor : b_(Op::FNeg, minor);
  }

 private:
  Value at(uint32_t row, uint32_t column) const { return matrix_[column * size() + row]; }
  uint32_t all() const { return (1U << size()) - 1; }

  /// The determinant of the submatrix with these rows and columns, each a mask of bits. It expands
  /// along the first of the columns.
  Value of(uint32_t rows, uint32_t columns) {
    const uint32_t column = std::countr_zero(columns);
    if (std::has_single_bit(rows)) return at(std::countr_zero(rows), column);
    Value& sum = known_[rows][columns];
    if (sum) return sum;
    bool is_negative = false;
    for (uint32_t row = 0; row < size(); ++row) {
      if ((rows >> row & 1) == 0) continue;
      const Value rest = of(rows & ~(1U << row), columns & ~(1U << column));
      const Value term = b_(Op::FMul, at(row, column), rest);
      sum = sum ? b_(is_negative ? Op::FSub : Op::FAdd, sum, term) : term;
      is_negative = !is_negative;
    }
    return sum;
  }

  ir::Builder& b_;
  Object matrix_;
  /// The minors built so far, by their masks of rows and of columns. A matrix is at most 4 by 4.
  std::array<std::array<Value, 16>, 16> known_;
};

/// The adjugate (the transposed matrix of cofactors) divided by the determinant.
Scalars inverse(const ExtendedCall& call) {
  Minors minors(call.b, call.context.object(call.argument(0), call.type));
  const Value scale = call.b(Op::FRcp, minors.determinant());
  return call.context.generate(call.type.scalars, [&](uint32_t i) {
    return call.b(Op::FMul, minors.cofactor(i / minors.size(), i % minors.size()), scale);
  });
}

Real length(const ExtendedCall& call, Scalars x) {
  return x.size() == 1 ? abs(call.real(x[0])) : sqrt(call.real(dot(call.b, x, x)));
}

Scalars distance(const ExtendedCall& call) {
  const Object from = call.context.numbers(call.argument(0), Kind::Float);
  const Object to = call.context.object(call.argument(1), *from.type);
  return call.one(length(
      call, call.map(from.scalars, [&](Real x, uint32_t i) { return x - call.real(to[i]); })));
}

Scalars cross(const ExtendedCall& call) {
  const Scalars x = call.like_result(0);
  const Scalars y = call.like_result(1);
  require(x.size() == 3, "it takes vectors of three components");
  return call.map(x, [&](Real, uint32_t i) {
    const uint32_t next = (i + 1) % 3;
    const uint32_t last = (i + 2) % 3;
    const Real forward = call.real(x[next]) * call.real(y[last]);
    return forward - call.real(x[last]) * call.real(y[next]);
  });
}

Scalars normalize(const ExtendedCall& call) {
  const Scalars vector = call.like_result(0);
  const Real scale = call.real(dot(call.b, vector, vector)).apply(Op::FRsqrt);
  return call.map(vector, [&](Real x, uint32_t) { return x * scale; });
}

/// N if dot(Nref, I) < 0, and otherwise -N. The arguments are N, I and Nref.
Scalars face_forward(const ExtendedCall& call) {
  const Value faces = call.real(dot(call.b, call.like_result(2), call.like_result(1))) < 0;
  return call.map(call.like_result(0), [&](Real normal, uint32_t) {
    return call.flush(select(faces, normal, -normal));
  });
}

/// I - 2 dot(N, I) N.
Scalars reflect(const ExtendedCall& call) {
  const Scalars incident = call.like_result(0);
  const Scalars normal = call.like_result(1);
  const Real scale = call.real(dot(call.b, normal, incident)) * -2;
  return call.map(incident, [&](Real x, uint32_t i) { return x + scale * call.real(normal[i]); });
}

/// eta I - (eta dot(N, I) + sqrt(k)) N, with k = 1 - eta^2 (1 - dot(N, I)^2). If k < 0, the
/// reflection is total and the result is 0.
Scalars refract(const ExtendedCall& call) {
  const Scalars incident = call.like_result(0);
  const Scalars normal = call.like_result(1);
  const Real eta =
      call.real(call.context.scalar(call.argument(2), Kind::Float)).resize(call.type.scalar);
  const Real cosine = call.real(dot(call.b, normal, incident));
  const Real sine_squared = 1 - cosine * cosine;
  const Real k = 1 - eta * eta * sine_squared;
  const Real scale = -fma(eta, cosine, sqrt(k));
  const Value is_reflected = k < 0;
  return call.map(incident, [&](Real x, uint32_t i) {
    return select(is_reflected, x.like(0), fma(scale, call.real(normal[i]), eta * x));
  });
}

}  // namespace

std::optional<Scalars> glsl_geometric(const ExtendedCall& call) {
  switch (call.function) {
    case GLSLstd450Determinant:
      return call.one(Minors(call.b, call.context.object(call.argument(0))).determinant());
    case GLSLstd450MatrixInverse: return inverse(call);
    case GLSLstd450Length:
      return call.one(length(call, call.context.numbers(call.argument(0), Kind::Float).scalars));
    case GLSLstd450Distance: return distance(call);
    case GLSLstd450Cross: return cross(call);
    case GLSLstd450Normalize: return normalize(call);
    case GLSLstd450FaceForward: return face_forward(call);
    case GLSLstd450Reflect: return reflect(call);
    case GLSLstd450Refract: return refract(call);
    default: return std::nullopt;
  }
}

}  // namespace genvk::spirv
