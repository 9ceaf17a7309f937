// Keeps the intermediate results of half-float arithmetic as floats, on a GPU that has no such
// arithmetic. Otherwise each operation converts its operands and its result, which costs three to
// five times as much as the operation.
//
// Vulkan lets an implementation combine operations with "a different number of rounding steps",
// unless they are NoContraction ("Evaluation of Expressions", in the SPIR-V environment). The
// invariant here is stricter: extra precision passes only from inexact arithmetic to inexact
// arithmetic. A store, a comparison, a bit operation or an exact operation sees a rounded half, and
// a conversion to a half always rounds. In `h = a * b + c; store h; store h * d`, there is one
// rounding for each store and no other.
//
// Phis and selects that pass values to each other form a *web*, found by union-find. A web carries
// floats if arithmetic feeds it. The IR does not say which values are floats, so a web may also
// take arbitrary bits from a load to a store. A conversion and its inverse keep all bits but those
// of a NaN. So in such a web a NaN is *boxed*: its 16 bits ride in the fraction of a float NaN.

#include <array>
#include <cmath>
#include <vector>

#include "gen_ir/analysis/ranges.h"
#include "gen_ir/analysis/scopes.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/core/evaluate.h"
#include "gen_ir/lowering/expand/dwords.h"
#include "gen_ir/optimize/passes.h"

namespace genvk::ir {

namespace {

/// A half holds every integer up to this magnitude. From half of it on, it holds no fraction.
constexpr int64_t kMaxExactInteger = 2048;

/// A boxed NaN is a float with the exponent of a NaN, and with the half at this bit.
constexpr uint32_t kBoxShift = 7;
constexpr uint32_t kFloatExponent = 0x7f800000;

/// What is known of a web, as bits.
enum WebProperty : uint8_t {
  kTakesArithmetic = 1,
  /// An input may be an integer, and a user may read an integer.
  kTakesBits = 2,
  kGivesBits = 4,
  kCrossesBackEdge = 8,
};

bool reads_floats(Op op) { return has(op, kFloat) && op != Op::SToF && op != Op::UToF; }
bool gives_float(Op op) { return has(op, kFloat) && op != Op::FToS && op != Op::FToU; }
bool changes_sign(Op op) { return op == Op::FNeg || op == Op::FAbs; }

class HalfWidening {
 public:
  HalfWidening(Shader& shader, const Target& target)
      : function_(shader.function), ranges_(shader, target) {}

  void run() {
    if (!find_arithmetic()) return;
    find_webs();
    ranges_.update_all();
    std::vector<Value> phis;
    for (Value value : function_) {
      scopes_.cross(function_.op(value));
      b_.stand_in_for(value);
      if (function_.op(value) == Op::Phi && is_carrier(value)) phis.push_back(value);
      if (facts_.get(value).is_arithmetic || is_in_wide_web(value)) {
        facts_[value].wide = build_wide(value);
      } else if (function_.op(value) != Op::Phi) {
        round_operands(value);
      }
    }
    for (Value phi : phis) connect(phi);
    for (Value value : function_) {
      if (facts_.get(value).wide) function_.replace(value, function_.undef(Type::B16));
    }
  }

 private:
  struct Facts {
    /// The float that replaces this half.
    Value wide;
    /// For a half that is replaced, its rounded value. For any other, its value as a float. It is
    /// available while `converted_in` is open.
    Value converted;
    uint32_t converted_in = 0;
    /// The parent in the union-find of webs, or null at a root, which has the web's properties.
    Value parent;
    uint8_t web = 0;
    bool is_arithmetic = false;
  };

  bool is_carrier(Value value) const {
    const Op op = function_.op(value);
    return function_.type(value) == Type::B16 && (op == Op::Phi || op == Op::Select);
  }

  /// Whether the operation may take and give extra precision.
  bool tolerates_precision(Value value) const {
    if (function_[value].has_flag(kExact)) return false;
    switch (const Op op = function_.op(value)) {
      case Op::FAdd:
      case Op::FSub: {
        // Programs add a large constant in order to round to an integer.
        const auto bits = function_.as_constant(function_.operand(value, 1));
        return !bits || function_.type(value) != Type::B16 ||
               std::abs(float_value(Type::B16, *bits)) < kMaxExactInteger / 2.0;
      }
      case Op::FMul:
      case Op::FFma:
      case Op::FDiv:
      case Op::FMin:
      case Op::FMax:
      case Op::FSaturate: return true;
      default: return is_math_function(op) || changes_sign(op);
    }
  }

  /// Returns whether there is any.
  bool find_arithmetic() {
    bool found = false;
    for (Value value : function_) {
      if (function_.type(value) != Type::B16 || !tolerates_precision(value)) continue;
      // The sign of a value that is a half anyway is changed in its bits.
      const Value x = function_.operand(value, 0);
      if (changes_sign(function_.op(value)) && !facts_.get(x).is_arithmetic && !is_carrier(x))
        continue;
      found = facts_[value].is_arithmetic = true;
    }
    return found;
  }

  Value root_of(Value carrier) {
    while (const Value parent = facts_[carrier].parent) {
      if (const Value grandparent = facts_[parent].parent) facts_[carrier].parent = grandparent;
      carrier = parent;
    }
    return carrier;
  }

  bool may_be_integer_nan(Value input) const {
    if (const auto bits = function_.as_constant(input))
      return std::isnan(float_value(Type::B16, *bits));
    return !function_.is_literal(input) && !gives_float(function_.op(input));
  }

  void find_webs() {
    Op marker = Op::Undef;
    for (Value value : function_) {
      if (has(function_.op(value), kMarker)) marker = function_.op(value);
      if (!is_carrier(value)) continue;
      const Value root = root_of(value);
      uint8_t web = function_.op(value) == Op::Phi && marker == Op::Loop ? kCrossesBackEdge : 0;
      for (Value input : function_.operands(value)) {
        if (function_.type(input) != Type::B16) continue;
        if (!is_carrier(input)) {
          if (facts_[input].is_arithmetic) web |= kTakesArithmetic;
          if (may_be_integer_nan(input)) web |= kTakesBits;
        } else if (const Value other = root_of(input); other != root) {
          web |= facts_[other].web;
          facts_[other].parent = root;
        }
      }
      for (Use use : function_.uses(value)) {
        if (!is_carrier(use.user) && !reads_floats(function_.op(use.user))) web |= kGivesBits;
      }
      facts_[root].web |= web;
    }
  }

  bool web_has(Value carrier, uint8_t properties) {
    return (facts_[root_of(carrier)].web & properties) == properties;
  }
  bool needs_boxes(Value value) {
    return is_carrier(value) && web_has(value, kTakesBits | kGivesBits);
  }
  /// Boxing costs more than one rounding does, so it pays only around a loop.
  bool is_in_wide_web(Value value) {
    return is_carrier(value) && web_has(value, kTakesArithmetic) &&
           (!needs_boxes(value) || web_has(value, kCrossesBackEdge));
  }

  /// Whether `half` converts an integer that needs no rounding.
  bool is_exact_conversion(Value half) const {
    const Op op = function_.op(half);
    if (op != Op::SToF && op != Op::UToF) return false;
    const Value integer = function_.operand(half, 0);
    if (op == Op::UToF) return ranges_[integer].max <= kMaxExactInteger;
    const SignedRange range = ranges_.as_signed(integer);
    return range.min >= -kMaxExactInteger && range.max <= kMaxExactInteger;
  }

  Value build_float(Value half) {
    const Op op = function_.op(half);
    if (op == Op::Undef) return function_.undef(Type::B32);
    if (op == Op::Constant)
      return b_.real(Type::B32, float_value(Type::B16, function_[half].immediate));
    if (is_exact_conversion(half)) return b_.emit(op, Type::B32, {function_.operand(half, 0)});
    if (!changes_sign(op)) return b_.emit(Op::FToF, Type::B32, {half});
    return b_(op, b_.emit(Op::FToF, Type::B32, {function_.operand(half, 0)}));
  }

  /// The float of a half that stays, or the rounded half of one that is replaced. It is built once,
  /// at the first user that dominates the others.
  Value converted(Value half) {
    const Facts facts = facts_.get(half);
    if (scopes_.is_open(facts.converted_in)) return facts.converted;
    const Value other = facts.wide ? round(facts.wide) : build_float(half);
    facts_[half].converted = other;
    facts_[half].converted_in = scopes_.current();
    return other;
  }

  Value round(Value wide) { return b_.emit(Op::FToF, Type::B16, {wide}); }

  /// The float with which `half`, which stays, enters the web of `carrier`.
  Value enter_web(Value carrier, Value half) {
    const Value number = build_float(half);
    if (!needs_boxes(carrier) || !may_be_integer_nan(half)) return number;
    const Value fraction = b_(Op::Shl, b_.resize(Type::B32, half), b_.u32(kBoxShift));
    const Value box = b_(Op::Or, fraction, b_.u32(kFloatExponent));
    const Value is_nan =
        b_.emit({.op = Op::FNe, .type = Type::Bool, .flags = kExact}, std::array{number, number});
    return b_(Op::Select, is_nan, box, number);
  }

  /// The bits of a half in a web that has boxes. A NaN that only looks like a box gives a NaN too.
  Value unbox(Value wide) {
    constexpr uint32_t kMagnitude = kFloatExponent | 0x7fff << kBoxShift;
    constexpr uint32_t kBoxedInfinity = kFloatExponent | 0x7c00 << kBoxShift;
    const Value is_box = b_(Op::ULt, b_.u32(kBoxedInfinity), b_(Op::And, wide, b_.u32(kMagnitude)));
    const Value content = b_.resize(Type::B16, b_(Op::UShr, wide, b_.u32(kBoxShift)));
    return b_(Op::Select, is_box, content, round(wide));
  }

  /// The operands of a phi are filled in later, by connect().
  Value build_wide(Value value) {
    const Op op = function_.op(value);
    std::vector<Value> operands(function_.operands(value).size());
    for (uint32_t i = 0; i < operands.size() && op != Op::Phi; ++i) {
      const Value operand = function_.operand(value, i);
      operands[i] = function_.type(operand) == Type::Bool ? operand : facts_.get(operand).wide;
      if (!operands[i])
        operands[i] = op == Op::Select ? enter_web(value, operand) : converted(operand);
    }
    return b_.emit({.op = op, .type = Type::B32}, operands);
  }

  /// Whether `value` converts a half to a float that only inexact arithmetic reads.
  bool only_widens_for_arithmetic(Value value) const {
    if (function_.op(value) != Op::FToF || function_.type(value) != Type::B32) return false;
    for (Use use : function_.uses(value)) {
      const Op op = function_.op(use.user);
      const bool rounds_again =
          op == Op::FAdd || op == Op::FSub || op == Op::FMul || op == Op::FFma;
      if (!rounds_again || function_[use.user].has_flag(kExact)) return false;
    }
    return !function_[value].has_flag(kExact);
  }

  void round_operands(Value user) {
    for (uint32_t i = 0; i < function_.operands(user).size(); ++i) {
      const Value operand = function_.operand(user, i);
      const Value wide = facts_.get(operand).wide;
      if (!wide) continue;
      if (only_widens_for_arithmetic(user)) return function_.replace(user, wide);
      const bool unboxes = !reads_floats(function_.op(user)) && needs_boxes(operand);
      function_.set_operand(user, i, unboxes ? unbox(wide) : converted(operand));
    }
  }

  /// Gives a phi, or its replacement, operands of its own size.
  void connect(Value phi) {
    const Value wide_phi = facts_.get(phi).wide;
    b_.stand_in_for(phi);
    for (uint32_t i = 0; i < function_.operands(phi).size(); ++i) {
      const Value operand = function_.operand(phi, i);
      const Value wide = facts_.get(operand).wide;
      if (wide_phi) {
        if (!wide) build_after(b_, operand);
        function_.set_operand(wide_phi, i, wide ? wide : enter_web(phi, operand));
      } else if (wide) {
        build_after(b_, operand);
        function_.set_operand(phi, i, round(wide));
      }
    }
  }

  Function& function_;
  Ranges ranges_;
  Builder b_{function_};
  Scopes scopes_;
  ValueMap<Facts> facts_{function_};
};

}  // namespace

void widen_halves(Shader& shader, const Target& target) {
  // These float controls ask for each overflow, each flush, or each rounding's direction.
  const uint8_t controls = shader.preserve_signed_zero_inf_nan | shader.flush_denormals;
  const bool is_strict =
      (controls & size_in_bytes(Type::B16)) != 0 || shader.round_toward_zero != 0;
  if (!target.native_half && !is_strict) HalfWidening(shader, target).run();
}

}  // namespace genvk::ir
