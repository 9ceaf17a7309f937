// The GLSL.std.450 instructions. Where Vulkan defines an instruction's precision as that of a
// formula, the formula is what we compute.

#include <spirv/unified1/GLSL.std.450.h>

#include <numbers>

#include "spirv_frontend/handlers.h"
#include "spirv_frontend/scalar_math.h"

namespace genvk::spirv {
namespace {

using std::numbers::pi;

constexpr uint32_t kFirstArgument = 2;

/// How an instruction that works on each component alone is translated.
enum class Family : uint8_t { Integer, Float, Transcendental };

struct Componentwise {
  Family family;
  uint32_t arguments;
};

std::optional<Componentwise> componentwise_form(uint32_t function) {
  const auto among = [&](uint32_t first, uint32_t last) {
    return function >= first && function <= last;
  };
  switch (function) {
    case GLSLstd450SAbs:
    case GLSLstd450SSign:
    case GLSLstd450FindILsb:
    case GLSLstd450FindSMsb:
    case GLSLstd450FindUMsb: return Componentwise{Family::Integer, 1};
    case GLSLstd450UMin:
    case GLSLstd450SMin:
    case GLSLstd450UMax:
    case GLSLstd450SMax: return Componentwise{Family::Integer, 2};
    case GLSLstd450UClamp:
    case GLSLstd450SClamp: return Componentwise{Family::Integer, 3};
    case GLSLstd450Sqrt:
    case GLSLstd450InverseSqrt: return Componentwise{Family::Float, 1};
    case GLSLstd450FMin:
    case GLSLstd450FMax:
    case GLSLstd450NMin:
    case GLSLstd450NMax:
    case GLSLstd450Step: return Componentwise{Family::Float, 2};
    case GLSLstd450FClamp:
    case GLSLstd450NClamp:
    case GLSLstd450FMix:
    case GLSLstd450SmoothStep:
    case GLSLstd450Fma: return Componentwise{Family::Float, 3};
    case GLSLstd450Atan2:
    case GLSLstd450Pow: return Componentwise{Family::Transcendental, 2};
    default:
      if (among(GLSLstd450Round, GLSLstd450Degrees)) return Componentwise{Family::Float, 1};
      if (among(GLSLstd450Sin, GLSLstd450Log2)) return Componentwise{Family::Transcendental, 1};
      return std::nullopt;
  }
}

Value integer_function(ir::Builder& b, uint32_t function, Value x, Value y, Value z) {
  const auto find = [&](Op op) {
    return b.resize(type_of(b, x), b.emit(op, ir::Type::B32, {x}), true);
  };
  switch (function) {
    case GLSLstd450SAbs: return b(Op::IAbs, x);
    case GLSLstd450SSign:
      return b(Op::SMin, b(Op::SMax, x, integer_like(b, x, -1)), integer_like(b, x, 1));
    case GLSLstd450FindILsb: return find(Op::FindLsb);
    case GLSLstd450FindSMsb: return find(Op::SFindMsb);
    case GLSLstd450FindUMsb: return find(Op::UFindMsb);
    case GLSLstd450UMin: return b(Op::UMin, x, y);
    case GLSLstd450SMin: return b(Op::SMin, x, y);
    case GLSLstd450UMax: return b(Op::UMax, x, y);
    case GLSLstd450SMax: return b(Op::SMax, x, y);
    case GLSLstd450UClamp: return b(Op::UMin, b(Op::UMax, x, y), z);
    default: return b(Op::SMin, b(Op::SMax, x, y), z);
  }
}

Real smooth_step(Real low, Real high, Real x) {
  const Real distance = x - low;
  const Real t = (distance / (high - low)).apply(Op::FSaturate);
  const Real square = t * t;
  return square * fma(t, t.like(-2), t.like(3));
}

/// Never `x` itself where it compares equal to 0, since a flushed denormal does too.
Real sign(Real x) { return with_sign_of(select(abs(x) > 0, x.like(1), x.like(0)), x); }

Real float_function(uint32_t function, Real x, Real y, Real z) {
  switch (function) {
    case GLSLstd450Round:
    case GLSLstd450RoundEven: return x.apply(Op::FRoundEven);
    case GLSLstd450Trunc: return x.apply(Op::FTrunc);
    case GLSLstd450FAbs: return abs(x);
    case GLSLstd450FSign: return sign(x);
    case GLSLstd450Floor: return x.apply(Op::FFloor);
    case GLSLstd450Ceil: return x.apply(Op::FCeil);
    case GLSLstd450Fract: return x.apply(Op::FFract);
    case GLSLstd450Radians: return x * (pi / 180);
    case GLSLstd450Degrees: return x * (180 / pi);
    case GLSLstd450Sqrt: return sqrt(x);
    case GLSLstd450InverseSqrt: return x.apply(Op::FRsqrt);
    case GLSLstd450FMin:
    case GLSLstd450NMin: return min(x, y);
    case GLSLstd450FMax:
    case GLSLstd450NMax: return max(x, y);
    case GLSLstd450Step: return select(y < x, x.like(0), x.like(1));
    case GLSLstd450FClamp:
    case GLSLstd450NClamp: return clamp(x, y, z);
    case GLSLstd450FMix: return fma(y, z, fma(-x, z, x));
    case GLSLstd450SmoothStep: return smooth_step(x, y, z);
    default: return fma(x, y, z);
  }
}

/// sqrt(1 - x * x), without the cancellation near 1.
Real other_leg(Real x) { return sqrt(fma(-x, x, x.like(1))); }

Real hyperbolic_tangent(Real x) {
  // From 10 on the answer rounds to 1, and soon the exponential would overflow.
  const Real size = select(abs(x) > 10, x.like(10), abs(x));
  const Real growth = (size * (2 * std::numbers::log2e)).apply(Op::FExp2);
  const Real rise = growth - 1;
  return with_sign_of(abs(rise / (growth + 1)), x);
}

/// Near 1, the manual and Vulkan bound only the absolute error of a logarithm. OpenCL bounds the
/// relative error of half_log and half_powr, which clvk hands straight to us, so it gets a series.
Real binary_logarithm(Real x, bool is_opencl) {
  constexpr int kTerms = 6;
  const Real estimate = x.apply(Op::FLog2);
  if (!is_opencl) return estimate;
  const auto coefficient = [&](int n) {
    return x.like((n % 2 ? 1 : -1) * std::numbers::log2e / n);
  };
  const Real distance = x - 1;
  Real sum = coefficient(kTerms);
  for (int n = kTerms - 1; n > 0; --n) sum = fma(sum, distance, coefficient(n));
  return select(abs(distance) < 0.125, sum * distance, estimate);
}

Real transcendental(uint32_t function, Real x, Real y, bool is_opencl) {
  switch (function) {
    case GLSLstd450Sin: return sine(x);
    case GLSLstd450Cos: return cosine(x);
    case GLSLstd450Tan: return sine(x) / cosine(x);
    case GLSLstd450Asin: return arc_tangent(x / other_leg(x));
    case GLSLstd450Acos: return arc_tangent2(other_leg(x), x);
    case GLSLstd450Atan: return arc_tangent(x);
    case GLSLstd450Atan2: return arc_tangent2(x, y);
    case GLSLstd450Sinh: return (exponential(x) - exponential(-x)) * 0.5;
    case GLSLstd450Cosh: return (exponential(x) + exponential(-x)) * 0.5;
    case GLSLstd450Tanh: return hyperbolic_tangent(x);
    case GLSLstd450Asinh: return with_sign_of(abs(logarithm(abs(x) + sqrt(x * x + 1))), x);
    case GLSLstd450Acosh: return logarithm(x + sqrt(fma(x, x, x.like(-1))));
    case GLSLstd450Atanh: return logarithm((x + 1) / (1 - x)) * 0.5;
    case GLSLstd450Pow: return (binary_logarithm(x, is_opencl) * y).apply(Op::FExp2);
    case GLSLstd450Exp: return exponential(x);
    case GLSLstd450Log: return binary_logarithm(x, is_opencl) * std::numbers::ln2;
    case GLSLstd450Exp2: return x.apply(Op::FExp2);
    default: return binary_logarithm(x, is_opencl);
  }
}

/// The instructions that pack take four bytes, or two of anything larger.
uint32_t parts_in_whole(ir::Type part) { return part == ir::Type::B8 ? 4 : 2; }

/// One OpExtInst of the set.
class GlslCall {
 public:
  GlslCall(Context& context, const Instruction& instruction)
      : context_(context),
        b_(context.builder),
        instruction_(instruction),
        function_(instruction[1]),
        type_(context.type(instruction.type)) {}

  Scalars translate() {
    if (const auto form = componentwise_form(function_)) return map_components(*form);
    switch (function_) {
      case GLSLstd450Determinant: return one(determinant(context_, context_.object(argument(0))));
      case GLSLstd450MatrixInverse: return inverse(context_, context_.object(argument(0), type_));
      case GLSLstd450Modf:
      case GLSLstd450ModfStruct:
      case GLSLstd450Frexp:
      case GLSLstd450FrexpStruct: return split();
      case GLSLstd450Ldexp: return ldexp();
      case GLSLstd450PackSnorm4x8: return pack_normalized(ir::Type::B8, true);
      case GLSLstd450PackUnorm4x8: return pack_normalized(ir::Type::B8, false);
      case GLSLstd450PackSnorm2x16: return pack_normalized(ir::Type::B16, true);
      case GLSLstd450PackUnorm2x16: return pack_normalized(ir::Type::B16, false);
      case GLSLstd450UnpackSnorm4x8: return unpack_normalized(ir::Type::B8, true);
      case GLSLstd450UnpackUnorm4x8: return unpack_normalized(ir::Type::B8, false);
      case GLSLstd450UnpackSnorm2x16: return unpack_normalized(ir::Type::B16, true);
      case GLSLstd450UnpackUnorm2x16: return unpack_normalized(ir::Type::B16, false);
      case GLSLstd450PackHalf2x16: return pack_halves();
      case GLSLstd450UnpackHalf2x16: return unpack_halves();
      case GLSLstd450PackDouble2x32:
        return one(pack(b_, sized(Kind::Int, 2, ir::Type::B32), ir::Type::B64));
      case GLSLstd450UnpackDouble2x32:
        return parts_of(sized(Kind::Float, 1, ir::Type::B64)[0], ir::Type::B32);
      case GLSLstd450Length: return one(length(context_.numbers(argument(0), Kind::Float).scalars));
      case GLSLstd450Distance: return distance();
      case GLSLstd450Cross: return cross();
      case GLSLstd450Normalize: return normalize();
      case GLSLstd450FaceForward: return face_forward();
      case GLSLstd450Reflect: return reflect();
      case GLSLstd450Refract: return refract();
      default: fail("GLSL.std.450 instruction {} is not supported in a compute shader", function_);
    }
  }

 private:
  Id argument(uint32_t index) const { return instruction_[kFirstArgument + index]; }
  Real real(Value value) const { return {b_, value}; }
  Real flush(Real x) const { return flush_if_required(context_.shader, x); }
  Scalars one(Value value) { return context_.keep({value}); }

  /// An argument of the result's type.
  Scalars like_result(uint32_t index, Kind kind = Kind::Float) {
    return context_.object(argument(index), context_.type(instruction_.type, kind)).scalars;
  }

  /// The only argument, which must have just this type.
  Scalars sized(Kind kind, uint32_t count, ir::Type scalar) {
    const Object object = context_.numbers(argument(0), kind, count);
    require(object.type->scalar == scalar, "its operand has the wrong width");
    return object.scalars;
  }

  template <typename Formula>
  Scalars map(Scalars x, const Formula& formula) {
    return context_.generate(x.size(), [&](uint32_t i) -> Value { return formula(real(x[i]), i); });
  }

  Scalars map_components(Componentwise form) {
    const Kind kind = form.family == Family::Integer ? Kind::Int : Kind::Float;
    const Scalars x = like_result(0, kind);
    const Scalars y = form.arguments > 1 ? like_result(1, kind) : x;
    const Scalars z = form.arguments > 2 ? like_result(2, kind) : x;
    require(form.family != Family::Transcendental || type_.scalar != ir::Type::B64,
            "it is not defined for doubles");
    const bool is_opencl = context_.module.comes_from_opencl();
    const auto widen = [&](Value value) { return real(resize_float(b_, value, ir::Type::B32)); };
    return context_.generate(x.size(), [&](uint32_t i) -> Value {
      switch (form.family) {
        case Family::Integer: return integer_function(b_, function_, x[i], y[i], z[i]);
        case Family::Float: return float_function(function_, real(x[i]), real(y[i]), real(z[i]));
        default: break;
      }
      // The math unit's sine is well within the bound for halves.
      if (type_.scalar == ir::Type::B16 &&
          (function_ == GLSLstd450Sin || function_ == GLSLstd450Cos)) {
        return resize_float(b_, widen(x[i]).apply(function_ == GLSLstd450Sin ? Op::FSin : Op::FCos),
                            type_.scalar);
      }
      return resize_float(b_, transcendental(function_, widen(x[i]), widen(y[i]), is_opencl),
                          type_.scalar);
    });
  }

  /// Modf and Frexp give two parts, as a struct or with the second through a pointer.
  Scalars split() {
    const bool is_modf = function_ == GLSLstd450Modf || function_ == GLSLstd450ModfStruct;
    const bool has_pointer = function_ == GLSLstd450Modf || function_ == GLSLstd450Frexp;
    require(has_pointer || type_.members.size() == 2, "its result must be a struct of two members");
    const Object pointer = has_pointer ? pointer_operand(context_, argument(1)) : Object{};
    const Type& first = has_pointer ? type_ : *type_.members[0].type;
    const Type& second = has_pointer ? *pointer.origin.pointee : *type_.members[1].type;
    const Object x = context_.numbers(argument(0), Kind::Float);
    require(
        first.matches(*x.type) && (is_modf ? second.matches(first)
                                           : second.holds(Kind::Int) && second.scalars == x.size()),
        "its results have the wrong types");

    const std::span<Value> parts = context_.allocate(2 * x.size());
    for (uint32_t i = 0; i < x.size(); ++i) {
      const Real number = real(x[i]);
      if (is_modf) {
        const Real whole = number.apply(Op::FTrunc);
        const Value is_whole = whole.apply(Op::FEq, number);
        parts[i] = with_sign_of(select(is_whole, number.like(0), abs(number - whole)), number);
        parts[x.size() + i] = whole;
      } else {
        const SplitFloat split = split_float(number);
        parts[i] = split.significand;
        parts[x.size() + i] = b_.resize(second.scalar, split.exponent, true);
      }
    }
    if (!has_pointer) return parts;
    store(context_, pointer, {&second, parts.subspan(x.size())});
    return parts.first(x.size());
  }

  Scalars ldexp() {
    const Scalars significand = like_result(0);
    const Object exponent = context_.numbers(argument(1), Kind::Int, significand.size());
    return map(significand,
               [&](Real x, uint32_t i) { return scale_by_power_of_two(x, exponent[i]); });
  }

  Scalars parts_of(Value whole, ir::Type part) {
    return context_.generate(parts_in_whole(part),
                             [&](uint32_t i) { return b_.unpack(part, whole, i); });
  }

  Scalars pack_normalized(ir::Type part, bool is_signed) {
    const Scalars parts = map(sized(Kind::Float, parts_in_whole(part), ir::Type::B32),
                              [&](Real x, uint32_t) { return to_normalized(x, part, is_signed); });
    return one(pack(b_, parts, ir::Type::B32));
  }

  Scalars unpack_normalized(ir::Type part, bool is_signed) {
    return map(parts_of(sized(Kind::Int, 1, ir::Type::B32)[0], part), [&](Value bits, uint32_t) {
      return from_normalized(b_, b_.resize(ir::Type::B32, bits, is_signed), ir::size_in_bits(part),
                             is_signed);
    });
  }

  Scalars pack_halves() {
    const Scalars halves = map(sized(Kind::Float, 2, ir::Type::B32), [&](Real x, uint32_t) {
      return flush(real(resize_float(b_, x, ir::Type::B16)));
    });
    return one(pack(b_, halves, ir::Type::B32));
  }

  Scalars unpack_halves() {
    return map(parts_of(sized(Kind::Int, 1, ir::Type::B32)[0], ir::Type::B16),
               [&](Real half, uint32_t) { return resize_float(b_, flush(half), ir::Type::B32); });
  }

  Real length(Scalars x) { return x.size() == 1 ? abs(real(x[0])) : sqrt(real(dot(b_, x, x))); }

  Scalars distance() {
    const Object from = context_.numbers(argument(0), Kind::Float);
    const Object to = context_.object(argument(1), *from.type);
    return one(length(map(from.scalars, [&](Real x, uint32_t i) { return x - real(to[i]); })));
  }

  Scalars cross() {
    const Scalars x = like_result(0);
    const Scalars y = like_result(1);
    require(x.size() == 3, "it takes vectors of three components");
    return map(x, [&](Real, uint32_t i) {
      const uint32_t next = (i + 1) % 3;
      const uint32_t last = (i + 2) % 3;
      const Real forward = real(x[next]) * real(y[last]);
      return forward - real(x[last]) * real(y[next]);
    });
  }

  Scalars normalize() {
    const Scalars vector = like_result(0);
    const Real scale = real(dot(b_, vector, vector)).apply(Op::FRsqrt);
    return map(vector, [&](Real x, uint32_t) { return x * scale; });
  }

  Scalars face_forward() {
    const Value faces = real(dot(b_, like_result(2), like_result(1))) < 0;
    return map(like_result(0),
               [&](Real normal, uint32_t) { return flush(select(faces, normal, -normal)); });
  }

  Scalars reflect() {
    const Scalars incident = like_result(0);
    const Scalars normal = like_result(1);
    const Real scale = real(dot(b_, normal, incident)) * -2;
    return map(incident, [&](Real x, uint32_t i) { return x + scale * real(normal[i]); });
  }

  Scalars refract() {
    const Scalars incident = like_result(0);
    const Scalars normal = like_result(1);
    const Real eta =
        real(resize_float(b_, context_.scalar(argument(2), Kind::Float), type_.scalar));
    const Real cosine = real(dot(b_, normal, incident));
    const Real sine_squared = 1 - cosine * cosine;
    const Real k = 1 - eta * eta * sine_squared;
    const Real scale = -fma(eta, cosine, sqrt(k));
    const Value is_reflected = k < 0;
    return map(incident, [&](Real x, uint32_t i) {
      return select(is_reflected, x.like(0), fma(scale, real(normal[i]), eta * x));
    });
  }

  Context& context_;
  ir::Builder& b_;
  const Instruction& instruction_;
  uint32_t function_;
  const Type& type_;
};

}  // namespace

void translate_extended(Context& context, const Instruction& instruction) {
  const std::string_view set = context.module.definition(instruction[0]).string(0);
  if (set != "GLSL.std.450") fail("the instruction set \"{}\" is not supported", set);
  context.define(instruction, GlslCall(context, instruction).translate());
}

}  // namespace genvk::spirv
