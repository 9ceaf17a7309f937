// Small pattern matchers and edits that several passes share.

#include <optional>

#include "gen_ir/core/edits.h"

namespace genvk::ir {

namespace {

/// With a NaN, FLt and FGe are both false, so neither is the other's inverse.
std::optional<Op> inverse_comparison(Op op) {
  switch (op) {
    case Op::IEq: return Op::INe;
    case Op::INe: return Op::IEq;
    case Op::SLt: return Op::SGe;
    case Op::SGe: return Op::SLt;
    case Op::ULt: return Op::UGe;
    case Op::UGe: return Op::ULt;
    case Op::FEq: return Op::FNe;
    case Op::FNe: return Op::FEq;
    default: return std::nullopt;
  }
}

}  // namespace

Type moved_type(const Function& function, Value access) {
  return function.type(has(function.op(access), kStore) ? function.operands(access).back()
                                                        : access);
}

Value whole_of(const Function& function, Value value, uint64_t index) {
  if (function.op(value) == Op::Truncate) return index == 0 ? function.operand(value, 0) : Value{};
  return function[value].immediate == index ? match(function, value, Op::Unpack) : Value{};
}

Value repacked_whole(const Function& function, Value pack) {
  const auto parts = function.operands(pack);
  const Value whole = whole_of(function, parts[0], 0);
  if (!whole || function.type(whole) != function.type(pack)) return {};
  for (uint32_t i = 1; i < parts.size(); ++i) {
    if (whole_of(function, parts[i], i) != whole) return {};
  }
  return whole;
}

Value sole_value_of_phi(Function& function, Value phi) {
  Value sole;
  bool has_undef = false;
  for (Value operand : function.operands(phi)) {
    if (operand == phi || operand == sole) continue;
    if (function.op(operand) == Op::Undef) {
      has_undef = true;
    } else if (sole) {
      return {};
    } else {
      sole = operand;
    }
  }
  if (!sole) return function.undef(function.type(phi));
  // If other edges bring Undef, `sole` need not dominate the phi, so only a constant will do.
  return has_undef && !function.is_constant(sole) ? Value{} : sole;
}

Value negate_condition(Builder& builder, Value condition) {
  const Function& function = builder.function();
  if (const Value positive = match(function, condition, Op::Not)) return positive;
  const auto inverse = inverse_comparison(function.op(condition));
  const bool is_shared = function.has_uses(condition) && !function.has_one_use(condition);
  if (!inverse || is_shared) return builder(Op::Not, condition);
  return builder(*inverse, function.operand(condition, 0), function.operand(condition, 1));
}

void erase_range(Function& function, Value first, Value end) {
  const Value before = function.previous(first);
  for (Value value = function.previous(end); value != before; value = function.previous(end)) {
    if (function.has_uses(value))
      function.replace_uses(value, function.undef(function.type(value)));
    function.erase(value);
  }
}

void replace_components(Function& function, Value load, std::span<const Value> components) {
  if (function[load].components == 1) {
    function.replace(load, components[0]);
    return;
  }
  for (Use use : function.uses(load)) {
    function.replace(use.user, components[function[use.user].immediate]);
  }
  function.erase(load);
}

Value component(Builder& builder, Value load, uint32_t index) {
  if (builder.function()[load].components == 1) return load;
  return builder.emit(Op::Extract, Type::B32, {load}, index);
}

bool keep_beside_vector(Function& function, Value extract) {
  const Value vector = function.operand(extract, 0);
  Value before = function.previous(extract);
  while (match(function, before, Op::Extract) == vector) before = function.previous(before);
  if (before == vector) return false;
  function.move_before(extract, function.next(vector));
  return true;
}

Value add_constant(Builder& builder, Value value, uint64_t constant) {
  const Type type = builder.function().type(value);
  if ((constant & all_ones(type)) == 0) return value;
  const WithConstant sum = match_with_constant(builder.function(), value, Op::IAdd);
  return builder(Op::IAdd, sum ? sum.x : value, builder.constant(type, sum.constant + constant));
}

Value read_argument(Builder& builder, uint32_t offset) {
  return builder.emit(Op::LoadArgument, Type::B32, {builder.u32(offset)},
                      uint64_t{offset} << 32 | 4);
}

void split_access(Builder& builder, Value access, Value condition, std::array<Value, 2> descriptors,
                  uint8_t then_flags) {
  Function& function = builder.function();
  const uint32_t count = function.has_uses(access) ? function[access].components : 0;
  std::vector<Value> operands(function.operands(access).begin(), function.operands(access).end());
  std::array<std::array<Value, 4>, 2> results;
  builder.begin_if(condition);
  for (const uint32_t arm : {0, 1}) {
    Instruction instruction = function[access];
    if (arm == 0) instruction.flags |= then_flags;
    operands[0] = descriptors[arm];
    const Value copy = builder.emit(instruction, operands);
    for (uint32_t i = 0; i < count; ++i) results[arm][i] = component(builder, copy, i);
    builder.emit(arm == 0 ? Op::Else : Op::EndIf, Type::Void);
  }
  for (uint32_t i = 0; i < count; ++i)
    results[0][i] = builder.emit(Op::Phi, function.type(access), {results[0][i], results[1][i]});
  replace_components(function, access, results[0]);
}

std::vector<Value> loops_inside_out(const Function& function) {
  std::vector<Value> loops;
  std::vector<Value> open;
  for (Value value : function) {
    if (function.op(value) == Op::Loop) open.push_back(value);
    if (function.op(value) != Op::EndLoop) continue;
    loops.push_back(open.back());
    open.pop_back();
  }
  return loops;
}

std::vector<Value> breaks_of(const Function& function, Value loop) {
  std::vector<Value> breaks;
  uint32_t depth = 1;
  for (Value value = function.next(loop); depth > 0; value = function.next(value)) {
    const Op op = function.op(value);
    if (op == Op::Loop) ++depth;
    if (op == Op::EndLoop) --depth;
    if (op == Op::BreakIf && depth == 1) breaks.push_back(value);
  }
  return breaks;
}

}  // namespace genvk::ir
