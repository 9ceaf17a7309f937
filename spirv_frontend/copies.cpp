// Copies between any two layouts of one type. A struct is copied member by member, and an array by
// a loop that moves a few scalars in each iteration, so the code does not grow with the length.

#include <algorithm>
#include <numeric>
#include <vector>

#include "spirv_frontend/aggregates.h"
#include "spirv_frontend/handlers.h"

namespace genvk::spirv {
namespace {

/// A part of up to this many scalars is loaded whole, and then stored. Any matrix is one.
constexpr uint32_t kMostScalarsAtOnce = 16;
/// What one message moves.
constexpr uint32_t kScalarsInIteration = 4;

class Copier {
 public:
  Copier(Context& context, bool backwards)
      : context_(context), b_(context.builder), backwards_(backwards) {}

  /// Recurses on the levels of the type, which are limited.
  void copy(const Object& target, const std::optional<Object>& source) {
    const Type& type = *target.origin.pointee;
    context_.spend(1);
    if (type.scalars == 0) return;
    if (type.scalars <= kMostScalarsAtOnce) {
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
    const std::span<const Leaf> leaves = leaves_of(context_, type, kPacked);
    return context_.generate(leaves.size(),
                             [&](uint32_t i) { return b_.constant(leaves[i].type, 0); });
  }

  void copy_part(const Object& target, const std::optional<Object>& source, const auto& part_of) {
    const Object target_part = part_of(target);
    copy(target_part, source ? std::optional(part_of(*source)) : std::nullopt);
  }

  void copy_members(const Object& target, const std::optional<Object>& source) {
    const std::span<const Member> members = target.origin.pointee->members;
    std::vector<uint32_t> order(members.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t i) { return members[i].offset[layout(target)]; });
    if (backwards_) std::ranges::reverse(order);
    for (const uint32_t index : order) {
      copy_part(target, source, [&](Object whole) {
        const Member& member = whole.origin.pointee->members[index];
        whole.origin.is_volatile |= member.is_volatile;
        return pointer_to_part(context_, whole, *member.type, b_.u32(member.offset[layout(whole)]));
      });
    }
  }

  void copy_run(const Object& target, const std::optional<Object>& source, Value first,
                uint32_t length) {
    copy_part(target, source, [&](const Object& whole) {
      const Type& array = *whole.origin.pointee;
      const Value bytes = b_(Op::IMul, first, b_.u32(array.stride[layout(whole)]));
      if (length == 1) return pointer_to_part(context_, whole, *array.element, bytes);
      Type& run = context_.keep(array);
      run.length = length;
      run.scalars = length * array.element->scalars;
      return pointer_to_part(context_, whole, run, bytes);
    });
  }

  void copy_elements(const Object& target, const std::optional<Object>& source) {
    const Type& array = *target.origin.pointee;
    const uint32_t step = std::max(kScalarsInIteration / array.element->scalars, 1U);
    const uint32_t rest = array.length % step;
    const uint32_t looped = array.length - rest;
    if (rest != 0 && backwards_) copy_run(target, source, b_.u32(looped), rest);

    b_.emit(Op::Loop, ir::Type::Void);
    const Value done = b_.emit(Op::Phi, ir::Type::B32, {b_.u32(0), Value{}});
    b_.emit(Op::BreakIf, ir::Type::Void, {b_(Op::UGe, done, b_.u32(looped))});
    copy_run(target, source, backwards_ ? b_(Op::ISub, b_.u32(looped - step), done) : done, step);
    b_.function().set_operand(done, 1, b_(Op::IAdd, done, b_.u32(step)));
    b_.emit(Op::EndLoop, ir::Type::Void);

    if (rest != 0 && !backwards_) copy_run(target, source, b_.u32(looped), rest);
  }

  Context& context_;
  ir::Builder& b_;
  bool backwards_;
};

}  // namespace

Object pointer_to_part(Context& context, Object pointer, const Type& part, Value bytes) {
  ir::Builder& b = context.builder;
  const Value start = pointer.scalars.back();
  const Value position = b(Op::IAdd, start, b.resize(context.type_of(start), bytes));
  pointer.scalars =
      pointer.size() == 1 ? context.keep({position}) : context.keep({pointer[0], position});
  pointer.origin.pointee = &part;
  return pointer;
}

void copy_memory(Context& context, const Object& target, const std::optional<Object>& source,
                 bool backwards) {
  Copier(context, backwards).copy(target, source);
}

}  // namespace genvk::spirv
