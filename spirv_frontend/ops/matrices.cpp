// Products and transposes of matrices and vectors. A matrix's scalars are its columns, one after
// another. Every product, from OpDot to OpMatrixTimesMatrix, is one matrix multiplication in which
// a vector counts as a single row or a single column.

#include <array>

#include "spirv_frontend/math/scalar_math.h"
#include "spirv_frontend/ops/handlers.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

/// The rows or columns of the largest matrix.
constexpr uint32_t kMaxSize = 4;

struct Matrix {
  Scalars scalars;
  uint32_t rows = 0;

  uint32_t columns() const { return scalars.size() / rows; }
  Value at(uint32_t row, uint32_t column) const { return scalars[column * rows + row]; }
};

/// Views a matrix as itself, and a vector as a single column.
Matrix as_matrix(const Object& object) {
  const Type& type = *object.type;
  require(type.scalar_kind == Kind::Float && type.has_elements(),
          "it takes vectors and matrices of floats");
  return {object.scalars, type.kind == Kind::Matrix ? type.element->length : type.length};
}

Matrix as_row(const Object& vector) { return {as_matrix(vector).scalars, 1}; }

void multiply(Context& context, const Instruction& instruction) {
  const spv::Op op = instruction.op;
  const Object x = context.object(instruction[0]);
  const Object y = context.object(instruction[1]);
  const Matrix left = op == OpDot || op == OpVectorTimesMatrix ? as_row(x) : as_matrix(x);
  const Matrix right = op == OpOuterProduct ? as_row(y) : as_matrix(y);
  require(
      left.columns() == right.rows && right.rows <= kMaxSize && x.type->scalar == y.type->scalar,
      "its operands do not fit each other");
  context.define(instruction, context.generate(left.rows * right.columns(), [&](uint32_t i) {
    std::array<Value, kMaxSize> row;
    for (uint32_t k = 0; k < right.rows; ++k) row[k] = left.at(i % left.rows, k);
    return dot(context.builder, right.scalars.subspan(i / left.rows * right.rows, right.rows), row);
  }));
}

void scale(Context& context, const Instruction& instruction) {
  const Object object = context.object(instruction[0], context.type(instruction.type));
  const Matrix matrix = as_matrix(object);
  const Value factor = context.scalar(instruction[1], Kind::Float);
  require(context.type_of(factor) == object.type->scalar, "its operands differ in width");
  context.define_each(instruction, [&](uint32_t i) {
    return context.builder(Op::FMul, matrix.scalars[i], factor);
  });
}

void transpose(Context& context, const Instruction& instruction) {
  const Matrix matrix = as_matrix(context.object(instruction[0]));
  context.define(instruction, context.generate(matrix.scalars.size(), [&](uint32_t i) {
    return matrix.at(i / matrix.columns(), i % matrix.columns());
  }));
}

}  // namespace

bool translate_matrix(Context& context, const Instruction& instruction) {
  switch (instruction.op) {
    case OpDot:
    case OpOuterProduct:
    case OpVectorTimesMatrix:
    case OpMatrixTimesVector:
    case OpMatrixTimesMatrix: multiply(context, instruction); return true;
    case OpVectorTimesScalar:
    case OpMatrixTimesScalar: scale(context, instruction); return true;
    case OpTranspose: transpose(context, instruction); return true;
    default: return false;
  }
}

}  // namespace genvk::spirv
