// Selection of structure markers, phis and predicates.
//
// Phis leave SSA form here, by the naive translation of Sreedhar et al. ("Method I"). Each phi gets
// a virtual register of its own, its *storage*. A copy writes the storage on each incoming edge,
// and another reads it at the join. For `%x = phi %a, %b` after an `if`:
//
//     if { ...; mov storage, a } else { ...; mov storage, b }; mov x, storage
//
// The copies obey the execution mask, so each lane gets the value of the edge that it took, even
// though lanes reach the join at different times. coalesce_phis removes most of the copies.
#include "codegen/select/selector.h"

namespace genvk::codegen {

using ir::Op;

void Selector::select_marker(ir::Value marker) {
  const Op op = function_[marker].op;
  if (op == Op::Phi) {
    const Operand storage = phi_storage(marker);
    const Operand result =
        build_.make(storage.type, lanes_of(marker), Definition::Once, storage.stride);
    build_.move(lanes_of(marker), result, storage);
    return define_as(marker, result);
  }

  if (op == Op::If || op == Op::Loop) open_.push_back({marker});
  auto construct = open_.rbegin();
  while (op == Op::BreakIf && function_[construct->begin].op != Op::Loop) ++construct;
  const ir::Value begin = construct->begin;
  const ir::Value end = structure_.partner(begin);

  // A break whose condition is always true needs no predicate.
  Predicate condition;
  if (op == Op::If || (op == Op::BreakIf && source(marker, 0) != literal(Type::UD, ~0U))) {
    condition = predicate_for(function_.operand(marker, 0), active_);
  }

  Kind kind = Kind::If;
  // clang-format off
  switch (op) {
    case Op::If:      if (copies_before_branch(begin)) copy_to_phis(end, 1); break;
    case Op::Else:    kind = Kind::Else;    copy_to_phis(end, 0); break;
    case Op::EndIf:   kind = Kind::EndIf;   if (!copies_before_branch(begin)) copy_to_phis(end, 1); break;
    case Op::Loop:    kind = Kind::Loop;    copy_to_phis(begin, 0); break;
    case Op::EndLoop: kind = Kind::EndLoop; copy_to_phis(begin, 1); break;
    case Op::BreakIf: kind = Kind::Break;   copy_to_phis(end, construct->breaks++); break;
    default: break;
  }
  // clang-format on
  Instruction& inst = build_.emit(kind, active_);
  inst.divergent = !uniformity_.is_uniform(begin);
  if (condition.flag != 0) set_predicate(inst, condition);

  if (marker == end) open_.pop_back();
  ++block_;
  cached_flags_.clear();
  shuffle_offsets_.clear();
  fenced_kinds_ = 0;
  constant_blocks_.clear();
}

/// Whether the phi copies of an empty second arm are made before the `if`, for all lanes. The arm
/// then stays empty, and needs no `else`. At a uniform branch, many such copies cost more than the
/// `else` does.
bool Selector::copies_before_branch(ir::Value branch) const {
  const ir::Value end = structure_.partner(branch);
  if (function_[function_.previous(end)].op != Op::Else) return false;
  unsigned phis = 0;
  for ([[maybe_unused]] const ir::Value phi : function_.phis(end)) ++phis;
  return phis <= 2 || !uniformity_.is_uniform(branch);
}

Operand Selector::phi_storage(ir::Value phi) {
  if (vector_of_[phi.index] == 0) {
    // Words are packed, like the half floats that loops most often carry.
    const unsigned size = ir::size_in_bytes(function_[phi].type);
    vector_of_[phi.index] = vectors_.size();
    vectors_.push_back({build_.make(integer_type(std::max(size, 2U)), lanes_of(phi),
                                    Definition::Phi, size == 2 ? 2 : 0)});
  }
  return vectors_[vector_of_[phi.index]][0];
}

void Selector::copy_to_phis(ir::Value join, uint32_t edge) {
  for (const ir::Value phi : function_.phis(join)) {
    const ir::Value incoming = function_.operand(phi, edge);
    const Operand storage = phi_storage(phi);
    if (function_[incoming].op == Op::Undef) {
      build_.emit(Kind::Undefined, lanes_of(phi), storage);
    } else {
      build_.move(lanes_of(phi), storage, read(incoming));
    }
  }
}

void Selector::set_predicate(Instruction& inst, Predicate predicate) {
  inst.predicated = true;
  inst.flag = predicate.flag;
  inst.invert_predicate = predicate.invert;
}

/// Reuses a flag that the block has recently set to the same condition. The cache leaves one flag
/// register free, for the comparisons that give a Bool, so that flags never need spilling.
Selector::Predicate Selector::predicate_for(ir::Value condition, Lanes lanes) {
  const bool inverse = function_[condition].op == Op::Not && block_of_[condition.index] == block_;
  if (inverse) condition = function_.operand(condition, 0);
  for (const CachedFlag& known : cached_flags_) {
    if (known.condition == condition && known.lanes == lanes) return {known.flag, inverse};
  }
  if (cached_flags_.size() + 1 == flag_count(active_.count))
    cached_flags_.erase(cached_flags_.begin());
  cached_flags_.push_back({condition, lanes, build_.make_flag()});
  emit_test(condition, lanes, cached_flags_.back().flag);
  return {cached_flags_.back().flag, inverse};
}

/// A comparison from the current block is repeated straight into the flag, which usually leaves the
/// first one dead. Any other Bool is compared with zero.
void Selector::emit_test(ir::Value condition, Lanes lanes, ValueId flag) {
  if (block_of_[condition.index] == block_ && emit_comparison(condition, lanes, {}, flag)) return;
  const Operand bits = read(condition, ReadAs::Signed);
  const Operand none = no_destination(Type::D);
  Instruction& inst = bits.is_immediate()
                          ? build_.move(lanes, none, bits)
                          : build_.emit(Opcode::Cmp, lanes, none, bits, literal(Type::D, 0));
  inst.condition = hw::Condition::NotEqual;
  inst.flag = flag;
}

}  // namespace genvk::codegen
