// A subgroup is normally one thread. But a workgroup has a limited number of threads, so a large
// one may need threads that are wider than the subgroup size that the shader was promised. Each
// thread then holds several subgroups side by side, and every subgroup operation is rewritten as
// an operation on the thread that stays within its own aligned run of lanes.
//
// With subgroups of 16 in threads of 32, lane 19 is invocation 3 of the thread's second subgroup.
// Its ballot is the thread's shifted right by 16, and its shuffle from 5 reads lane 21.

#include "gen_ir/lowering/subgroup_size.h"

#include <algorithm>
#include <array>

#include "gen_ir/builder.h"
#include "gen_ir/op_info.h"

namespace genvk::ir {

namespace {

bool sees_subgroup(Op op) {
  return op == Op::SubgroupId || op == Op::LaneId || op == Op::SubgroupSize ||
         op == Op::NumSubgroups || (has(op, kConvergent) && op != Op::ControlBarrier);
}

class SubgroupPacking {
 public:
  SubgroupPacking(Shader& shader, uint32_t size, uint32_t simd_width)
      : function_(shader.function),
        b_(function_),
        invocations_(shader.interface.invocations()),
        size_(size),
        simd_width_(simd_width) {}

  void run() {
    for (const Value value : function_) {
      if (!sees_subgroup(function_.op(value))) continue;
      b_.stand_in_for(value);
      function_.replace(value, lower(value));
    }
  }

 private:
  Value lower(Value value) {
    const Op op = function_.op(value);
    switch (op) {
      case Op::SubgroupSize: return b_.u32(size_);
      case Op::NumSubgroups: return b_.u32((invocations_ + size_ - 1) / size_);
      case Op::SubgroupId: return b_(Op::UDiv, b_.emit(Op::LocalIndex, Type::B32), b_.u32(size_));
      case Op::LaneId: return within_subgroup(b_.emit(Op::LaneId, Type::B32));
      case Op::Ballot: return ballot(function_.operand(value, 0));
      case Op::FirstLane: return b_(Op::FindLsb, ballot(b_.boolean(true)));
      case Op::Shuffle: {
        const Value lane = within_subgroup(function_.operand(value, 1));
        const Value source = b_(Op::Or, subgroup_start(), lane);
        return b_(Op::Shuffle, function_.operand(value, 0), source);
      }
      case Op::Reduce: return reduce(function_[value], function_.operand(value, 0));
      default: return scan(function_[value], function_.operand(value, 0));
    }
  }

  Value within_subgroup(Value lane) { return b_(Op::And, lane, b_.u32(size_ - 1)); }

  /// The thread's lane that holds invocation 0 of this lane's subgroup.
  Value subgroup_start() { return b_(Op::And, b_.emit(Op::LaneId, Type::B32), b_.u32(-size_)); }

  Value ballot(Value condition) {
    const Value of_thread = b_.emit(Op::Ballot, Type::B32, {condition});
    return b_(Op::And, b_(Op::UShr, of_thread, subgroup_start()), b_.u32((1U << size_) - 1));
  }

  Value reduce(Instruction reduction, Value operand) {
    const uint32_t asked = cluster_size(reduction.immediate);
    const uint32_t cluster = asked == 0 ? size_ : std::min(asked, size_);
    reduction.immediate = cluster << 8 | static_cast<uint8_t>(reduction_op(reduction.immediate));
    return b_.emit(reduction, std::array{operand});
  }

  /// Scans have no clusters, so each subgroup scans in a branch of its own.
  Value scan(Instruction scan, Value operand) {
    const Value own_start = subgroup_start();
    Value result = operand;
    for (uint32_t start = 0; start < simd_width_; start += size_) {
      b_.emit(Op::If, Type::Void, {b_(Op::IEq, own_start, b_.u32(start))});
      const Value scanned = b_.emit(scan, std::array{operand});
      b_.emit(Op::Else, Type::Void);
      b_.emit(Op::EndIf, Type::Void);
      result = b_.emit(Op::Phi, scan.type, {scanned, result});
    }
    return result;
  }

  Function& function_;
  Builder b_;
  uint32_t invocations_;
  uint32_t size_;
  uint32_t simd_width_;
};

}  // namespace

SubgroupUse find_subgroup_use(const Shader& shader) {
  SubgroupUse use{.is_observable = shader.has_subgroup_scope};
  for (const Value value : shader.function) {
    const Op op = shader.function.op(value);
    use.is_observable |= sees_subgroup(op);
    use.reads_size |= op == Op::SubgroupSize;
  }
  return use;
}

void pack_subgroups(Shader& shader, uint32_t size, uint32_t simd_width) {
  SubgroupPacking(shader, size, simd_width).run();
}

}  // namespace genvk::ir
