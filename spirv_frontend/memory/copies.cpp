// Copies a large object between two memories, which may lay it out differently, with code whose
// size does not depend on the lengths of arrays.
//
// The copy recurses on the type. A small object is loaded whole and then stored. A struct is copied
// member by member. An array is copied by a loop, several elements at a time if they are small, and
// the remainder after the loop. For float[70]:
//
//   for (i = 0; i < 68; i += 4) target[i .. i+3] = source[i .. i+3]
//   target[68 .. 69] = source[68 .. 69]
//
// Invariant: the target is written in order of address, upwards or downwards as asked. So a copy
// between overlapping objects of one layout is right in one of the two directions.

#include <algorithm>
#include <numeric>
#include <vector>

#include "spirv_frontend/memory/aggregates.h"

namespace genvk::spirv {
namespace {

/// An object of up to this many scalars is loaded whole and then stored. That covers every matrix,
/// so a row-major one is never split.
constexpr uint32_t kMaxScalarsAtOnce = 16;
/// The dwords that one load or store message can move for each lane.
constexpr uint32_t kScalarsInIteration = 4;

class Copier {
 public:
  Copier(Context& context, bool backwards)
      : context_(context), b_(context.builder), backwards_(backwards) {}

  /// With no source, it stores zeros. limit::kTypeDepth bounds the recursion.
  void copy(const Object& target, const std::optional<Object>& source) {
    const Type& type = *target.origin.pointee;
    context_.spend(1);
    if (type.scalars == 0) return;
    if (type.scalars <= kMaxScalarsAtOnce) {
      store(context_, target, {&type, source ? load(context_, *source) : zeros(type)});
    } else if (type.kind == Kind::Struct) {
      copy_members(target, source);
    } else {
      copy_elements(target, source);
    }
  }

 private:
  Layout layout(const Object& pointer) const { return layout_of(context_, pointer.origin.space); }

  Scalars zeros(const Type& type) {
    return context_.fill(type, [&](const Leaf& leaf) { return b_.constant(leaf.type, 0); });
  }

  /// Copies the subobject that `subobject_of(pointer)` selects in both target and source.
  void copy_subobject(const Object& target, const std::optional<Object>& source,
                      const auto& subobject_of) {
    const Object target_subobject = subobject_of(target);
    copy(target_subobject, source ? std::optional(subobject_of(*source)) : std::nullopt);
  }

  void copy_members(const Object& target, const std::optional<Object>& source) {
    const std::span<const Member> members = target.origin.pointee->members;
    std::vector<uint32_t> order(members.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t i) { return members[i].offset[layout(target)]; });
    if (backwards_) std::ranges::reverse(order);
    for (const uint32_t index : order) {
      copy_subobject(target, source, [&](Object whole) {
        const Member& member = whole.origin.pointee->members[index];
        whole.origin.is_volatile |= member.is_volatile;
        return pointer_to_subobject(context_, whole, *member.type,
                                    b_.u32(member.offset[layout(whole)]));
      });
    }
  }

  /// Copies `length` elements of an array, starting at the index `first`.
  void copy_slice(const Object& target, const std::optional<Object>& source, Value first,
                  uint32_t length) {
    copy_subobject(target, source, [&](const Object& whole) {
      const Type& array = *whole.origin.pointee;
      const Value bytes = b_(Op::IMul, first, b_.u32(array.stride[layout(whole)]));
      if (length == 1) return pointer_to_subobject(context_, whole, *array.element, bytes);
      Type& slice = context_.keep(array);
      slice.length = length;
      slice.scalars = length * array.element->scalars;
      return pointer_to_subobject(context_, whole, slice, bytes);
    });
  }

  void copy_elements(const Object& target, const std::optional<Object>& source) {
    const Type& array = *target.origin.pointee;
    const uint32_t step = std::max(kScalarsInIteration / array.element->scalars, 1U);
    const uint32_t rest = array.length % step;
    const uint32_t looped = array.length - rest;
    if (rest != 0 && backwards_) copy_slice(target, source, b_.u32(looped), rest);

    b_.emit(Op::Loop, ir::Type::Void);
    // The induction variable: the number of elements copied so far.
    const Value done = b_.emit(Op::Phi, ir::Type::B32, {b_.u32(0), Value{}});
    b_.emit(Op::BreakIf, ir::Type::Void, {b_(Op::UGe, done, b_.u32(looped))});
    copy_slice(target, source, backwards_ ? b_(Op::ISub, b_.u32(looped - step), done) : done, step);
    b_.function().set_operand(done, 1, b_(Op::IAdd, done, b_.u32(step)));
    b_.emit(Op::EndLoop, ir::Type::Void);

    if (rest != 0 && !backwards_) copy_slice(target, source, b_.u32(looped), rest);
  }

  Context& context_;
  ir::Builder& b_;
  bool backwards_;
};

}  // namespace

void copy_memory(Context& context, const Object& target, const std::optional<Object>& source,
                 bool backwards) {
  Copier(context, backwards).copy(target, source);
}

}  // namespace genvk::spirv
