// Linear algebra. A matrix's scalars are its columns, one after another.

#include <array>
#include <bit>

#include "spirv_frontend/handlers.h"
#include "spirv_frontend/scalar_math.h"

namespace genvk::spirv {
namespace {

using enum spv::Op;

constexpr uint32_t kMaxSize = 4;

struct Matrix {
  Scalars scalars;
  uint32_t rows = 0;

  uint32_t columns() const { return scalars.size() / rows; }
  Value at(uint32_t row, uint32_t column) const { return scalars[column * rows + row]; }
};

/// A vector is one column.
Matrix as_matrix(const Object& object) {
  const Type& type = *object.type;
  require(type.number == Kind::Float && type.has_elements(),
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

/// The determinants of a square matrix's parts, each computed once.
class Minors {
 public:
  Minors(ir::Builder& builder, const Object& object) : b_(builder), matrix_(as_matrix(object)) {
    require(matrix_.rows == matrix_.columns(), "its matrix is not square");
  }

  uint32_t size() const { return matrix_.rows; }
  Value determinant() { return of(all(), all()); }

  Value cofactor(uint32_t row, uint32_t column) {
    const Value minor = of(all() & ~(1U << row), all() & ~(1U << column));
    return (row + column) % 2 == 0 ? minor : b_(Op::FNeg, minor);
  }

 private:
  uint32_t all() const { return (1U << size()) - 1; }

  /// Expands along the first of the columns. Each argument is a set of bits.
  Value of(uint32_t rows, uint32_t columns) {
    const uint32_t column = std::countr_zero(columns);
    if (std::has_single_bit(rows)) return matrix_.at(std::countr_zero(rows), column);
    Value& sum = known_[rows][columns];
    if (sum) return sum;
    bool is_negative = false;
    for (uint32_t row = 0; row < size(); ++row) {
      if ((rows >> row & 1) == 0) continue;
      const Value rest = of(rows & ~(1U << row), columns & ~(1U << column));
      const Value term = b_(Op::FMul, matrix_.at(row, column), rest);
      sum = sum ? b_(is_negative ? Op::FSub : Op::FAdd, sum, term) : term;
      is_negative = !is_negative;
    }
    return sum;
  }

  ir::Builder& b_;
  Matrix matrix_;
  std::array<std::array<Value, 1 << kMaxSize>, 1 << kMaxSize> known_;
};

}  // namespace

Value determinant(Context& context, const Object& matrix) {
  return Minors(context.builder, matrix).determinant();
}

Scalars inverse(Context& context, const Object& matrix) {
  ir::Builder& b = context.builder;
  Minors minors(b, matrix);
  const Value scale = b(Op::FRcp, minors.determinant());
  return context.generate(matrix.size(), [&](uint32_t i) {
    return b(Op::FMul, minors.cofactor(i / minors.size(), i % minors.size()), scale);
  });
}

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
