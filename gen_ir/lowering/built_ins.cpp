// Lowers the built-ins that depend on the SIMD width. Lane `l` of thread `t` is the invocation with
// local index `t * width + l`, and the other built-ins follow from that. A workgroup of one thread
// also loses its control barriers.

#include "abi/arguments.h"
#include "gen_ir/core/edits.h"
#include "gen_ir/lowering/passes.h"

namespace genvk::ir {

namespace {

class BuiltInLowering {
 public:
  BuiltInLowering(Shader& shader, const Target& target)
      : function_(shader.function), interface_(shader.interface), target_(target) {}

  void run() {
    for (Value value : function_) {
      const Op op = function_.op(value);
      if (op == Op::ControlBarrier && threads_ == 1) {
        function_.erase(value);
      } else if (is_built_in(op)) {
        b_.stand_in_for(value);
        const Value lowered = lower(op, static_cast<uint32_t>(function_[value].immediate));
        if (lowered) function_.replace(value, lowered);
      }
    }
  }

 private:
  /// Returns null for a built-in that instruction selection handles itself.
  Value lower(Op op, uint32_t axis) {
    switch (op) {
      case Op::WorkgroupId: return target_.dispatch_base ? based_workgroup_id(axis) : Value{};
      case Op::NumWorkgroups: return read_argument(b_, abi::argument::kNumWorkgroups + 4 * axis);
      case Op::SubgroupId: return threads_ == 1 ? b_.u32(0) : Value{};
      case Op::LocalId: return local_id(axis);
      case Op::LocalIndex: return index_in(thread());
      case Op::SubgroupSize:
        return b_.u32(target_.subgroup_size != 0 ? target_.subgroup_size : simd_width_);
      case Op::NumSubgroups: return b_.u32(threads_);
      default: return {};
    }
  }

  Value based_workgroup_id(uint32_t axis) {
    const Value id = b_.emit(Op::WorkgroupId, Type::B32, {}, axis);
    return b_(Op::IAdd, id, read_argument(b_, abi::argument::kBaseWorkgroup + 4 * axis));
  }

  Value thread() { return threads_ == 1 ? b_.u32(0) : b_.emit(Op::SubgroupId, Type::B32); }
  Value lane() { return b_.emit(Op::LaneId, Type::B32); }
  Value index_in(Value thread) {
    const Value first = b_(Op::IMul, thread, b_.u32(simd_width_));
    return b_(Op::IAdd, lane(), first);
  }

  /// The id is `index % period / stride`, where `stride` is the product of the lower axes' sizes
  /// and `period` includes this axis too. If those are multiples or divisors of the width, the id
  /// depends only on the thread or only on the lane, which is cheaper.
  Value local_id(uint32_t axis) {
    const uint32_t size = interface_.local_size[axis];
    if (size == 1) return b_.u32(0);
    uint32_t stride = 1;
    for (uint32_t i = 0; i < axis; ++i) stride *= interface_.local_size[i];
    const uint32_t period = stride * size;
    const bool repeats = period < interface_.invocations();
    const auto wrap = [&](Value value, uint32_t modulus) {
      return repeats ? b_(Op::URem, value, b_.u32(modulus)) : value;
    };
    if (stride % simd_width_ == 0)
      return wrap(b_(Op::UDiv, thread(), b_.u32(stride / simd_width_)), size);
    const Value position = simd_width_ % period == 0 ? wrap(lane(), period)
                           : period % simd_width_ == 0
                               ? index_in(wrap(thread(), period / simd_width_))
                               : wrap(index_in(thread()), period);
    return b_(Op::UDiv, position, b_.u32(stride));
  }

  Function& function_;
  const abi::Interface& interface_;
  const Target& target_;
  uint32_t simd_width_ = target_.simd_width;
  uint32_t threads_ = (interface_.invocations() + simd_width_ - 1) / simd_width_;
  Builder b_{function_};
};

}  // namespace

void lower_built_ins(Shader& shader, const Target& target) {
  BuiltInLowering(shader, target).run();
}

}  // namespace genvk::ir
