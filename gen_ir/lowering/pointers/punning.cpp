// promote_variables needs each byte of a variable to be accessed with one type. C's unions and
// pointer casts break that, so such a variable is accessed in dwords only: a byte is read by an
// Unpack and written by a read-modify-write, and a qword is two dwords. After promotion that is
// arithmetic on registers.
//
// A struct of several types is left alone while its members do not overlap. That cannot be told
// while an offset is unknown. Then lower_variables decides, after loops are unrolled, except for a
// variable that it would move to scratch memory whatever its offsets turn out to be.

#include "gen_ir/lowering/pointers/punning.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/expand/dwords.h"

namespace genvk::ir {

namespace {

/// The size up to which lower_variables keeps a variable of mixed types in registers.
constexpr uint32_t kMaxMixedBytes = 256;
constexpr uint64_t kUnknownOffset = ~uint64_t{0};

struct Access {
  uint64_t variable;
  uint64_t offset;
  Type type;
  Value value;
};

/// Takes one variable's accesses, in order of offset.
bool is_punned(std::span<const Access> accesses, uint32_t size) {
  const bool is_large_and_indexed =
      size > kMaxMixedBytes && accesses.back().offset == kUnknownOffset;
  const auto conflict = [&](const Access& a, const Access& b) {
    if (a.type == b.type) return false;
    return is_large_and_indexed ||
           (b.offset != kUnknownOffset && b.offset < a.offset + size_in_bytes(a.type));
  };
  return std::ranges::adjacent_find(accesses, conflict) != accesses.end();
}

void rewrite_in_dwords(Function& function, const Access& access) {
  Builder b(function);
  b.stand_in_for(access.value);
  const auto load = [&](Value at) {
    return b.emit(Op::LoadVariable, Type::B32, {at}, access.variable);
  };
  const auto store = [&](Value at, Value dword) {
    b.emit(Op::StoreVariable, Type::Void, {at, dword}, access.variable);
  };
  const Value offset = function.operand(access.value, 0);
  if (function.op(access.value) == Op::LoadVariable) {
    return function.replace(access.value, load_through_dwords(b, access.type, offset, load));
  }
  store_through_dwords(b, offset, function.operand(access.value, 1), load, store);
  function.erase(access.value);
}

}  // namespace

void unify_punned_accesses(Shader& shader, std::span<const Value> values) {
  Function& function = shader.function;
  std::vector<Access> accesses;
  for (const Value value : values) {
    accesses.push_back({function[value].immediate,
                        function.as_constant(function.operand(value, 0)).value_or(kUnknownOffset),
                        moved_type(function, value), value});
  }
  std::ranges::stable_sort(accesses, {},
                           [](const Access& a) { return std::tuple(a.variable, a.offset); });
  for (std::span<const Access> rest = accesses; !rest.empty();) {
    const std::span<const Access> own =
        std::ranges::equal_range(rest, rest[0].variable, {}, &Access::variable);
    rest = rest.subspan(own.size());
    if (!is_punned(own, shader.variables[own[0].variable].size)) continue;
    for (const Access& access : own) {
      if (access.type != Type::B32) rewrite_in_dwords(function, access);
    }
  }
}

}  // namespace genvk::ir
