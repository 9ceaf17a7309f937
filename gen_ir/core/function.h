// The IR's container: instructions, SSA values and their def-use chains.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "gen_ir/core/op_info.h"

namespace genvk::ir {

/// A handle to an instruction, and so to the SSA value that it defines. The default is null.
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
  /// A volatile or coherent access, which must not be removed, merged or reordered.
  kVolatile = 4,
  /// The access's descriptor is a slot of the descriptor heap, not an index in the binding table.
  kBindless = 8,
  /// A Sample's sampler is a slot of the descriptor heap.
  kBindlessSampler = 16,
  /// A load through a variable that is declared NonWritable.
  kNonWritable = 32,
  /// A load from a binding that the shader never stores to, in a shader that declares no aliasing.
  /// It may reuse an earlier load of the same address if no barrier, fence or atomic lies between.
  kUnwritten = 64,
  /// A load with both flags may also move up past stores.
  kInput = kNonWritable | kUnwritten,
};

struct Instruction {
  Op op = Op::Undef;
  Type type = Type::Void;
  /// Above 1 only for a load that gives a vector of B32.
  uint8_t components = 1;
  uint8_t flags = 0;
  /// The line in the shader's source, or 0 if unknown.
  uint32_t line = 0;
  uint64_t immediate = 0;

  /// Whether any of these InstructionFlag bits is set.
  bool has_flag(uint32_t any) const { return (flags & any) != 0; }
  bool is_input() const { return (flags & kInput) == kInput; }
};

/// One step of Fibonacci hashing, for keys of a word or two. The result is rotated so that its low
/// bits are the well mixed ones.
constexpr uint64_t mix_hash(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t product = (hash ^ word ^ (word >> 32)) * kGoldenRatio;
  return product >> 32 | product << 32;
}

/// Operand number `index` of `user`.
struct Use {
  Value user;
  uint32_t index = 0;
};

/// One entry point with all calls inlined: a doubly linked list of instructions in SSA form. There
/// are no basic blocks; marker instructions such as If and EndLoop delimit structured control flow.
/// Every edit keeps the use-def and def-use chains up to date.
class Function {
 public:
  class Iterator;
  class Uses;
  struct Slice;

  Function();

  /// Making an instruction or a constant invalidates these references, and operand spans too.
  const Instruction& operator[](Value value) const { return nodes_[value.index].instruction; }
  Instruction& operator[](Value value) { return nodes_[value.index].instruction; }
  Op op(Value value) const { return (*this)[value].op; }
  Type type(Value value) const { return (*this)[value].type; }
  std::span<const Value> operands(Value value) const {
    const Node& node = nodes_[value.index];
    return {operands_.data() + node.first_operand, node.operand_count};
  }
  Value operand(Value value, uint32_t index) const { return operands(value)[index]; }
  /// One more than the highest Value::index, for sizing side tables.
  uint32_t value_bound() const { return static_cast<uint32_t>(nodes_.size()); }
  /// The number of instructions in the list.
  uint32_t size() const { return size_; }
  /// A counter that changes with every edit of the list or of an operand.
  uint32_t revision() const { return revision_; }

  /// These give a null Value past either end of the list.
  Value first() const { return nodes_[0].next; }
  Value last() const { return nodes_[0].previous; }
  Value next(Value value) const { return nodes_[value.index].next; }
  Value previous(Value value) const { return nodes_[value.index].previous; }
  Iterator begin() const;
  Iterator end() const;
  /// The phis that follow an EndIf, a Loop or an EndLoop.
  Slice phis(Value marker) const;
  /// The instructions after `first` and before `last`. The caller must not erase `last`.
  Slice between(Value first, Value last) const;
  /// The first instruction after `marker` that is not a phi.
  Value after_phis(Value marker) const;

  /// Literals are interned, so equal constants are the same Value.
  Value constant(Type type, uint64_t bits);
  Value undef(Type type);
  std::optional<uint64_t> as_constant(Value value) const {
    const Instruction& instruction = (*this)[value];
    if (instruction.op != Op::Constant) return std::nullopt;
    return instruction.immediate;
  }
  bool is_constant(Value value) const { return op(value) == Op::Constant; }
  bool is_constant(Value value, uint64_t bits) const {
    return is_constant(value) && (*this)[value].immediate == bits;
  }
  /// Whether the value is a Constant or an Undef. Literals are not in the list.
  bool is_literal(Value value) const { return ir::is_literal(op(value)); }
  bool is_erased(Value value) const { return nodes_[value.index].erased; }

  /// The def-use chain, in no particular order. Uses of literals are not recorded.
  Uses uses(Value value) const;
  bool has_uses(Value value) const { return nodes_[value.index].first_use != 0; }
  bool has_one_use(Value value) const {
    const uint32_t slot = nodes_[value.index].first_use;
    return slot != 0 && links_[slot].next == 0;
  }

  /// Inserts an instruction before `position`, or at the end if `position` is null. A phi's operand
  /// may be null until set_operand fills it in.
  Value insert(Value position, const Instruction& instruction, std::span<const Value> operands);
  void set_operand(Value user, uint32_t index, Value value);
  void set_operands(Value user, std::span<const Value> operands);
  void replace_uses(Value old_value, Value new_value);
  /// Replaces the uses of `old_value` and erases it.
  void replace(Value old_value, Value new_value);
  void move_before(Value value, Value position);
  void erase(Value value);

 private:
  struct Node {
    Instruction instruction;
    Value previous;
    Value next;
    uint32_t first_operand = 0;
    uint32_t operand_count = 0;
    uint32_t first_use = 0;
    bool erased = false;
  };
  /// A link in the def-use chain of one value. `previous` and `next` are indices into `operands_`,
  /// and index 0 ends the chain.
  struct Link {
    Value user;
    uint32_t previous = 0;
    uint32_t next = 0;
  };

  Value add_node(const Instruction& instruction);
  Value literal(Op op, Type type, uint64_t bits);
  Value& find_literal(const Instruction& literal);
  void link_node(Value value, Value position);
  void unlink_node(Value value);
  void link_use(uint32_t slot, Value value);
  void unlink_use(uint32_t slot);

  std::vector<Node> nodes_;  // Node 0 is the sentinel of the circular list.
  std::vector<Value> operands_;
  std::vector<Link> links_;      // Parallel to operands_.
  std::vector<Value> literals_;  // An open-addressed hash table, at most half full.
  uint32_t literal_count_ = 0;
  uint32_t size_ = 0;
  uint32_t revision_ = 0;
};

/// The body of a for loop may erase any instruction, and may move the current one. Instructions
/// that it inserts next to the current one are not visited.
class Function::Iterator {
 public:
  Iterator(const Function& function, Value value)
      : function_(&function), value_(value), next_(function.next(value)) {}
  Value operator*() const { return value_; }
  bool operator==(const Iterator& other) const { return value_ == other.value_; }
  Iterator& operator++() {
    value_ = next_;
    while (function_->is_erased(value_)) value_ = function_->next(value_);
    next_ = function_->next(value_);
    return *this;
  }

 private:
  const Function* function_;
  Value value_;
  Value next_;
};

/// A def-use chain, as a range that is its own iterator. The body of a for loop may change the
/// current use.
class Function::Uses {
 public:
  Uses(const Function& function, uint32_t slot)
      : function_(&function), slot_(slot), next_(function.links_[slot].next) {}
  Uses begin() const { return *this; }
  Uses end() const { return {*function_, 0}; }
  Use operator*() const {
    const Value user = function_->links_[slot_].user;
    return {user, slot_ - function_->nodes_[user.index].first_operand};
  }
  bool operator==(const Uses& other) const { return slot_ == other.slot_; }
  Uses& operator++() { return *this = Uses(*function_, next_); }

 private:
  const Function* function_;
  uint32_t slot_;
  uint32_t next_;
};

/// Consecutive instructions, for a range-based for loop.
struct Function::Slice {
  Iterator first;
  Iterator beyond;
  Iterator begin() const { return first; }
  Iterator end() const { return beyond; }
};

inline Function::Iterator Function::begin() const { return {*this, first()}; }
inline Function::Iterator Function::end() const { return {*this, Value{}}; }
inline Function::Slice Function::between(Value first, Value last) const {
  return {{*this, next(first)}, {*this, last}};
}
inline Function::Slice Function::phis(Value marker) const {
  return between(marker, after_phis(marker));
}
inline Function::Uses Function::uses(Value value) const {
  return {*this, nodes_[value.index].first_use};
}

/// A dense side table indexed by Value. It grows when a newer value is written.
template <typename T>
class ValueMap {
 public:
  explicit ValueMap(const Function& function) : entries_(function.value_bound()) {}
  T get(Value value) const { return value.index < entries_.size() ? entries_[value.index] : T{}; }
  T& operator[](Value value) {
    if (value.index >= entries_.size()) entries_.resize(value.index + value.index / 2 + 1);
    return entries_[value.index];
  }

 private:
  std::vector<T> entries_;
};

}  // namespace genvk::ir
