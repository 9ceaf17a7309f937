// The list edits of Function, the upkeep of its def-use chains, and the interning of literals.

#include "gen_ir/core/function.h"
#include "support/invariant.h"

#include <utility>

namespace genvk::ir {

namespace {
// Enough for most shaders, so that the arenas seldom move.
constexpr size_t kInitialNodes = 1024;
constexpr size_t kInitialOperands = 2048;
constexpr size_t kInitialLiterals = 128;
}  // namespace

Function::Function() : literals_(kInitialLiterals) {
  nodes_.reserve(kInitialNodes);
  operands_.reserve(kInitialOperands);
  links_.reserve(kInitialOperands);
  nodes_.emplace_back();
  operands_.emplace_back();
  links_.emplace_back();
}

Value Function::after_phis(Value marker) const {
  Value value = next(marker);
  while (op(value) == Op::Phi) value = next(value);
  return value;
}

Value Function::constant(Type type, uint64_t bits) {
  return literal(Op::Constant, type, bits & all_ones(type));
}

Value Function::undef(Type type) { return literal(Op::Undef, type, 0); }

Value& Function::find_literal(const Instruction& literal) {
  for (size_t probe = mix_hash(0, literal.immediate);; ++probe) {
    Value& entry = literals_[probe & (literals_.size() - 1)];
    const Instruction& found = (*this)[entry];
    const bool matches = found.immediate == literal.immediate && found.type == literal.type &&
                         found.op == literal.op;
    if (!entry || matches) return entry;
  }
}

Value Function::literal(Op op, Type type, uint64_t bits) {
  const Instruction instruction{.op = op, .type = type, .immediate = bits};
  Value& entry = find_literal(instruction);
  if (entry) return entry;
  const Value value = entry = add_node(instruction);
  if (++literal_count_ * 2 > literals_.size()) {
    const auto old = std::exchange(literals_, std::vector<Value>(literals_.size() * 4));
    for (Value kept : old) {
      if (kept) find_literal((*this)[kept]) = kept;
    }
  }
  return value;
}

Value Function::add_node(const Instruction& instruction) {
  nodes_.push_back({.instruction = instruction});
  return {value_bound() - 1};
}

[[gnu::flatten]] Value Function::insert(Value position, const Instruction& instruction,
                                        std::span<const Value> operands) {
  const Value value = add_node(instruction);
  link_node(value, position);
  set_operands(value, operands);
  ++size_;
  return value;
}

void Function::set_operand(Value user, uint32_t index, Value value) {
  const uint32_t slot = nodes_[user.index].first_operand + index;
  unlink_use(slot);
  link_use(slot, value);
  ++revision_;
}

void Function::set_operands(Value user, std::span<const Value> operands) {
  Node& node = nodes_[user.index];
  for (uint32_t i = 0; i < node.operand_count; ++i) unlink_use(node.first_operand + i);

  // `operands` may point into operands_, so on reallocation the old storage must outlive the copy.
  std::vector<Value> outgrown;
  if (operands.size() > node.operand_count) {
    if (operands_.size() + operands.size() > operands_.capacity()) {
      outgrown.reserve(2 * (operands_.size() + operands.size()));
      outgrown.assign(operands_.begin(), operands_.end());
      operands_.swap(outgrown);
    }
    node.first_operand = static_cast<uint32_t>(operands_.size());
    // For so few elements, this is much quicker than resize().
    for (size_t i = 0; i < operands.size(); ++i) {
      operands_.emplace_back();
      links_.push_back({.user = user});
    }
  }
  node.operand_count = static_cast<uint32_t>(operands.size());
  for (uint32_t i = 0; i < node.operand_count; ++i) link_use(node.first_operand + i, operands[i]);
  ++revision_;
}

void Function::replace_uses(Value old_value, Value new_value) {
  if (old_value == new_value) return;
  uint32_t slot = std::exchange(nodes_[old_value.index].first_use, 0);
  while (slot != 0) {
    const uint32_t following = links_[slot].next;
    link_use(slot, new_value);
    slot = following;
  }
  ++revision_;
}

void Function::replace(Value old_value, Value new_value) {
  replace_uses(old_value, new_value);
  erase(old_value);
}

void Function::move_before(Value value, Value position) {
  if (value == position) return;
  unlink_node(value);
  link_node(value, position);
  ++revision_;
}

// The node keeps its own list links, so that an iterator can still step over it.
void Function::erase(Value value) {
  Node& node = nodes_[value.index];
  invariant(!node.erased, "an instruction is erased only once");
  for (uint32_t i = 0; i < node.operand_count; ++i) unlink_use(node.first_operand + i);
  node.operand_count = 0;
  node.erased = true;
  unlink_node(value);
  --size_;
  ++revision_;
}

void Function::link_node(Value value, Value position) {
  const Value before = previous(position);
  nodes_[value.index].previous = before;
  nodes_[value.index].next = position;
  nodes_[before.index].next = value;
  nodes_[position.index].previous = value;
}

void Function::unlink_node(Value value) {
  nodes_[previous(value).index].next = next(value);
  nodes_[next(value).index].previous = previous(value);
}

void Function::link_use(uint32_t slot, Value value) {
  operands_[slot] = value;
  if (is_literal(value)) return;
  const uint32_t following = std::exchange(nodes_[value.index].first_use, slot);
  links_[slot].previous = 0;
  links_[slot].next = following;
  links_[following].previous = slot;
}

void Function::unlink_use(uint32_t slot) {
  const Value value = operands_[slot];
  if (is_literal(value)) return;
  const Link link = links_[slot];
  (link.previous != 0 ? links_[link.previous].next : nodes_[value.index].first_use) = link.next;
  links_[link.next].previous = link.previous;
}

}  // namespace genvk::ir
