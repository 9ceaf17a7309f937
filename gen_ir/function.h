#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "gen_ir/opcodes.h"

namespace genvk::ir {

/// Names an instruction and the value that it defines. The default names nothing.
struct Value {
  uint32_t index = 0;
  explicit operator bool() const { return index != 0; }
  bool operator==(const Value&) const = default;
};

enum InstructionFlag : uint8_t {
  /// A float operation that must not be fused or reassociated.
  kExact = 1,
  /// A load of memory that nothing writes during the dispatch, so it may be merged and moved.
  kReadOnly = 2,
  /// A volatile or coherent access: each one is made, in order.
  kVolatile = 4,
};

struct Instruction {
  Op op = Op::Undef;
  Type type = Type::Void;
  uint8_t components = 1;
  uint8_t flags = 0;
  /// The line of the shader's source, or 0.
  uint32_t line = 0;
  uint64_t immediate = 0;
};

/// One inlined entry point: a list of instructions in SSA form, whose control flow is marked in
/// the list itself. Every edit keeps the use-def and def-use chains true.
class Function {
 public:
  Function();

  const Instruction& operator[](Value value) const;
  Instruction& operator[](Value value);
  /// Valid until the next instruction is made.
  std::span<const Value> operands(Value value) const;
  Value operand(Value value, uint32_t index) const { return operands(value)[index]; }
  /// One more than the highest index, for side tables.
  uint32_t value_bound() const;

  Value first() const;
  Value last() const;
  Value next(Value value) const;
  Value previous(Value value) const;

  Value constant(Type type, uint64_t bits);
  Value undef(Type type);
  std::optional<uint64_t> as_constant(Value value) const;

  bool has_uses(Value value) const;
  bool has_one_use(Value value) const;

  /// Makes an instruction before `position`, or at the end when that names nothing.
  Value insert(Value position, const Instruction& instruction, std::span<const Value> operands);
  void set_operand(Value user, uint32_t index, Value value);
  void set_operands(Value user, std::span<const Value> operands);
  void replace_uses(Value old_value, Value new_value);
  void move_before(Value value, Value position);
  void erase(Value value);
};

}  // namespace genvk::ir
