// Lane l of thread t is local invocation t * width + l, and every built-in follows from that.

#include "gen_ir/builder.h"
#include "gen_ir/passes.h"

namespace genvk::ir {

namespace {

class BuiltInLowering {
 public:
  BuiltInLowering(Shader& shader, const Target& target)
      : function_(shader.function),
        interface_(shader.interface),
        target_(target),
        width_(target.simd_width),
        threads_((interface_.invocations() + width_ - 1) / width_),
        builder_(function_) {}

  void run() {
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (op == Op::ControlBarrier && threads_ == 1) {
        function_.erase(value);
      } else if (op >= Op::WorkgroupId && op <= Op::NumSubgroups) {
        builder_.stand_in_for(value);
        const Value lowered = lower(op, static_cast<uint32_t>(function_[value].immediate));
        if (lowered) function_.replace(value, lowered);
      }
    }
  }

 private:
  Value lower(Op op, uint32_t axis) {
    Builder& b = builder_;
    switch (op) {
      case Op::WorkgroupId: return target_.dispatch_base ? based_workgroup_id(axis) : Value{};
      case Op::NumWorkgroups: return read_argument(argument::kNumWorkgroups + 4 * axis);
      case Op::SubgroupId: return threads_ == 1 ? b.u32(0) : Value{};
      case Op::LocalId: return local_id(axis);
      case Op::LocalIndex: return index_in(thread());
      case Op::SubgroupSize:
        return b.u32(target_.subgroup_size != 0 ? target_.subgroup_size : width_);
      case Op::NumSubgroups: return b.u32(threads_);
      default: return {};
    }
  }

  Value read_argument(uint32_t offset) {
    return builder_.emit(Op::LoadArgument, Type::B32, {builder_.u32(offset)},
                         uint64_t{offset} << 32 | 4);
  }

  Value based_workgroup_id(uint32_t axis) {
    const Value id = builder_.emit(Op::WorkgroupId, Type::B32, {}, axis);
    return builder_(Op::IAdd, id, read_argument(argument::kBaseWorkgroup + 4 * axis));
  }

  Value thread() {
    return threads_ == 1 ? builder_.u32(0) : builder_.emit(Op::SubgroupId, Type::B32);
  }
  Value lane() { return builder_.emit(Op::LaneId, Type::B32); }
  Value index_in(Value thread) {
    Builder& b = builder_;
    const Value first = b(Op::IMul, thread, b.u32(width_));
    return b(Op::IAdd, lane(), first);
  }

  /// The id is `index % period / stride`. Where either is a multiple or a divisor of the width,
  /// the lane or the thread drops out, and the work is less or is done once for all lanes.
  Value local_id(uint32_t axis) {
    Builder& b = builder_;
    const uint32_t size = interface_.local_size[axis];
    if (size == 1) return b.u32(0);
    uint32_t stride = 1;
    for (uint32_t i = 0; i < axis; ++i) stride *= interface_.local_size[i];
    const uint32_t period = stride * size;
    const bool repeats = period < interface_.invocations();
    const auto wrap = [&](Value value, uint32_t modulus) {
      return repeats ? b(Op::URem, value, b.u32(modulus)) : value;
    };
    if (stride % width_ == 0) return wrap(b(Op::UDiv, thread(), b.u32(stride / width_)), size);
    const Value position = width_ % period == 0   ? wrap(lane(), period)
                           : period % width_ == 0 ? index_in(wrap(thread(), period / width_))
                                                  : wrap(index_in(thread()), period);
    return b(Op::UDiv, position, b.u32(stride));
  }

  Function& function_;
  const Interface& interface_;
  const Target& target_;
  uint32_t width_;
  uint32_t threads_;
  Builder builder_;
};

}  // namespace

void lower_built_ins(Shader& shader, const Target& target) {
  BuiltInLowering(shader, target).run();
}

}  // namespace genvk::ir
